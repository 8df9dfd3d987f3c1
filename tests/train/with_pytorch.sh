#!/bin/sh
# Runs pytest in the first Python that has PyTorch: the conda environment's, or $1.
for python in "${TUSKER_CONDA:-}/bin/python" "$1"; do
    if "$python" -c 'import importlib.util as u; assert u.find_spec("torch")' 2>/dev/null; then
        exec "$python" -B -m pytest -q -rs -p no:cacheprovider "$2"
    fi
done
echo "skipped: PyTorch is not installed"
exit 77
