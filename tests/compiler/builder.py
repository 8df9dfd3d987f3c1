"""Writes small .tflite files."""

from contextlib import contextmanager

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

TYPES = {
    np.dtype(np.float32): schema.TensorType.FLOAT32,
    np.dtype(np.int32): schema.TensorType.INT32,
    np.dtype(np.uint8): schema.TensorType.UINT8,
    np.dtype(np.int8): schema.TensorType.INT8,
    np.dtype(np.int16): schema.TensorType.INT16,
    np.dtype(np.int64): schema.TensorType.INT64,
    np.dtype(bool): schema.TensorType.BOOL,
    np.dtype(object): schema.TensorType.RESOURCE,
}


class Tensor:
    def __init__(self, index, shape, dtype, scale, zero):
        self.index, self.shape, self.dtype, self.scale, self.zero = index, shape, dtype, scale, zero

    @property
    def size(self):
        return int(np.prod(self.shape))


class Builder:
    def __init__(self):
        self.graph = schema.SubGraphT()
        self.graph.tensors, self.graph.operators = [], []
        self.model = schema.ModelT()
        self.model.version, self.model.subgraphs = 3, [self.graph]
        self.model.buffers, self.model.operatorCodes, self.model.metadata = [schema.BufferT()], [], []
        self.summary = []

    def buffer(self, data):
        self.model.buffers.append(schema.BufferT())
        self.model.buffers[-1].data = np.frombuffer(data, np.uint8)
        return len(self.model.buffers) - 1

    def tensor(self, shape, scale=None, zero=0, dtype=np.int8, data=None, axis=0):
        tensor = schema.TensorT()
        tensor.shape, tensor.type = [int(n) for n in shape], TYPES[np.dtype(dtype)]
        tensor.name = f"t{len(self.graph.tensors)}"
        if data is not None:
            tensor.buffer = self.buffer(np.asarray(data, dtype).tobytes())
        if scale is not None:
            scales = np.atleast_1d(np.float32(scale))
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale, tensor.quantization.zeroPoint = scales, [int(zero)] * len(scales)
            tensor.quantization.quantizedDimension = axis
            scale = float(scales[0])
        self.graph.tensors.append(tensor)
        return Tensor(len(self.graph.tensors) - 1, tensor.shape, dtype, scale, int(zero))

    def like(self, other, shape):
        return self.tensor(shape, other.scale, other.zero, other.dtype)

    def integers(self, values):
        return self.tensor(np.shape(values), dtype=np.int32, data=values)

    def op(self, name, inputs, outputs, options=None, **fields):
        code, op = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        if code.builtinCode == schema.BuiltinOperator.CUSTOM:
            code.customCode, op.customOptions = name, list(flexbuffers.Dumps(fields))
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        op.opcodeIndex = len(self.model.operatorCodes)
        op.inputs = [t.index if t else -1 for t in inputs]
        op.outputs = [t.index for t in (outputs if isinstance(outputs, list) else [outputs])]
        if options:
            op.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            op.builtinOptions = getattr(schema, f"{options}OptionsT")()
            for field, value in fields.items():
                assert hasattr(op.builtinOptions, field), field
                setattr(op.builtinOptions, field, value)
        self.model.operatorCodes.append(code)
        self.graph.operators.append(op)
        self.summary.append(f"{name} {[t.shape for t in inputs if t]} {fields}")
        return outputs

    def state(self, tensor):
        self.graph.tensors[tensor.index].isVariable = True
        return tensor

    @contextmanager
    def initialiser(self):
        """Operators made within it go to the subgraph that CALL_ONCE runs."""
        if len(self.model.subgraphs) == 1:
            self.model.subgraphs.append(schema.SubGraphT())
            second = self.model.subgraphs[1]
            second.tensors, second.operators, second.inputs, second.outputs = [], [], [], []
            self.op("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=1)
        self.graph = self.model.subgraphs[1]
        yield
        self.graph = self.model.subgraphs[0]

    def notes(self, text):
        self.model.metadata.append(schema.MetadataT())
        self.model.metadata[-1].name, self.model.metadata[-1].buffer = "tusker", self.buffer(text.encode())

    def finish(self, inputs, outputs):
        self.graph.inputs, self.graph.outputs = [t.index for t in inputs], [t.index for t in outputs]
        builder = flatbuffers.Builder(0)
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())
