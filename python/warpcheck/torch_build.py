"""Prints how to build against this Python's PyTorch, for a job with torch = "installed". It does not import it."""

import importlib.util
import sys
import sysconfig
from pathlib import Path


def main() -> None:
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        sys.exit(f"{sys.executable} has no PyTorch; set WARPCHECK_PYTHON to a Python that has")
    package, prefix = Path(spec.origin).parent, Path(sys.prefix)
    if not (package / "lib/libtorch_cuda.so").exists():
        sys.exit(f"the PyTorch of {sys.executable} was built without CUDA")
    # conda keeps most of the headers outside the package, but not those of THC.
    headers = package / "include" if (package / "include/ATen").is_dir() else prefix / "include"
    print("libraries", package / "lib")
    folders = (headers, headers / "torch/csrc/api/include", package / "include", sysconfig.get_path("include"))
    for folder in dict.fromkeys(folders):
        print("headers", folder)


if __name__ == "__main__":
    main()
