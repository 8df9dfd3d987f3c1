"""Builds and runs Tusker for Arm processors under QEMU. The tests and the instruction counts share this."""

import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parent.parent
CORES = {"neon": "cortex-a72", "neon-dot": "neoverse-n1"}
GCC = ["arm-none-eabi-gcc", "-std=c99"]
M55 = ["-mcpu=cortex-m55", "-mfloat-abi=hard"]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, check=False, **options)
    assert done.returncode == 0, f"{command}\n{(done.stdout + done.stderr).decode(errors='replace')[-3000:]}"
    return done


def install_library(work, *options):
    """Builds the library alone and returns the prefix that it is installed in."""
    only = ["-DTUSKER_TOOL=OFF", "-DTUSKER_STATION=OFF", "-DTUSKER_WERROR=ON", "-DCMAKE_INSTALL_LIBDIR=lib"]
    run("cmake", "-S", SOURCE, "-B", work / "build", "-G", "Ninja", *only, *options)
    run("cmake", "--build", work / "build")
    run("cmake", "--install", work / "build", "--prefix", work / "prefix", "--component", "library")
    return work / "prefix"


def build_for_aarch64(work):
    """run_cases.c, linked with a cross-built libtusker."""
    compiler = "aarch64-linux-gnu-gcc"
    cross = [
        "-DCMAKE_SYSTEM_NAME=Linux",
        "-DCMAKE_SYSTEM_PROCESSOR=aarch64",
        f"-DCMAKE_C_COMPILER={compiler}",
    ]
    prefix = install_library(work, *cross)
    libraries = [prefix / "lib/libtusker.a", "-lm"]
    run(
        compiler,
        "-O2",
        "-static",
        f"-I{prefix}/include",
        HERE / "run_cases.c",
        *libraries,
        "-o",
        work / "run",
    )
    return work / "run"


def build_for_an547(tusker, folder, target="cortex-m55", compiler=GCC, level="-O2"):
    """Compiles folder/model.tflite into folder/model.elf."""
    run(tusker, "compile", folder / "model.tflite", "--target", target, "--name", "model", "-o", folder)
    strict = ["-Wall", "-Wextra", "-Werror", "-fstack-usage"]
    run(*compiler, *M55, level, *strict, "-c", folder / "model.c", "-o", folder / "model.o")
    linking = ["-nostartfiles", "-Wl,--entry=0", "-T", HERE / "an547/memory.ld", "-o", folder / "model.elf"]
    run(*GCC, *M55, "-O2", f"-I{folder}", HERE / "an547/main.c", folder / "model.o", "-lm", *linking)


def run_on_an547(folder, *options):
    """From folder/in.bin to folder/out.bin."""
    machine = ["-M", "mps3-an547", "-display", "none", "-serial", "none", "-monitor", "none", "-nic", "none"]
    return run(
        "qemu-system-arm", *machine, "-semihosting", "-kernel", "model.elf", *options, cwd=folder, timeout=300
    )


def self_test_on_m4(folder, *flags):
    """Whether the model that is compiled in the folder passes its self-test on an emulated Cortex-M4."""
    here = SOURCE / "tests/package"
    sources = [here / "self_test.c", folder / "model.c", folder / "model_self_test.c"]
    linking = ["-nostartfiles", "-Wl,--entry=0", "-T", here / "memory.ld", "-lm", "-o", folder / "model.elf"]
    run(*GCC, "-mcpu=cortex-m4", "-mfloat-abi=hard", *flags, f"-I{folder}", *sources, *linking)
    machine = ["-M", "mps2-an386", "-display", "none", "-serial", "none", "-monitor", "none", "-nic", "none"]
    command = ["qemu-system-arm", *machine, "-semihosting", "-kernel", folder / "model.elf"]
    return subprocess.run(command, capture_output=True, timeout=300, check=False).returncode == 0
