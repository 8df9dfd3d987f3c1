"""Programs outside the checkout, built against the installed library."""

import os
import re
import shutil

import pytest
from emulated import HERE, install_library, run

ALL_RIGHT = b"0 wrong of 12\n"


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", build, "--prefix", prefix, "--component", "library")
    return prefix


@pytest.fixture
def outside(tmp_path):
    return shutil.copytree(HERE / "outside", tmp_path / "outside")


def build_with_pkg_config(prefix, outside, *options, static=False):
    folder = next(prefix.rglob("tusker.pc")).parent
    asked = ["pkg-config", "--cflags", "--libs", *["--static"] * static, "tusker"]
    flags = run(*asked, env=os.environ | {"PKG_CONFIG_PATH": folder}).stdout.decode().split()
    linking = "-static" if static else f"-Wl,-rpath,{folder.parent}"
    run(
        "cc",
        "-Wall",
        "-Wpedantic",
        "-Werror",
        *options,
        "threads.c",
        *flags,
        linking,
        "-pthread",
        cwd=outside,
    )
    return outside / "a.out"


@pytest.mark.parametrize("static", [False, True])
def test_pkg_config(prefix, outside, elephant, static):
    assert (
        run(build_with_pkg_config(prefix, outside, "-std=c99", static=static), elephant).stdout == ALL_RIGHT
    )


def test_cmake_package(prefix, outside, elephant):
    run("cmake", "-S", outside, "-B", outside / "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", outside / "build")
    for program in ("with_tusker", "with_tusker_static"):
        assert run(outside / "build" / program, elephant).stdout == ALL_RIGHT


def test_header_is_cplusplus_too(prefix, need):
    need("c++")
    run("c++", "-fsyntax-only", "-Wall", "-Wpedantic", "-Werror", "-xc++", prefix / "include/tusker/tusker.h")


def test_needs_only_libc_and_shows_only_the_header(prefix):
    library = next(prefix.rglob("libtusker.so"))
    needed = re.findall(r"NEEDED.*\[([a-z]+)", run("readelf", "-d", library).stdout.decode())
    assert set(needed) - {"ld"} == {"libc", "libm"}
    exported = run("nm", "-D", "--defined-only", "-j", library).stdout.decode().split()
    declared = re.findall(r"^TK_API .*?(\w+)\(", (prefix / "include/tusker/tusker.h").read_text(), re.M)
    assert sorted(exported) == sorted(declared)


def test_threads_under_thread_sanitizer(outside, elephant, tmp_path):
    # Unoptimised, the kernels build in a fraction of the time.
    prefix = install_library(tmp_path, "-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_C_FLAGS=-fsanitize=thread")
    program = build_with_pkg_config(prefix, outside, "-fsanitize=thread")
    done = run(program, elephant)
    assert (done.stdout, done.stderr) == (ALL_RIGHT, b"")
