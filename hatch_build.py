"""The step of the build that compiles the common kernels into the wheel."""

import os
import subprocess
import sys
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class KernelHook(BuildHookInterface):
    def initialize(self, version, build_data):
        # pip makes the build's requirements importable through PYTHONPATH, so that must stay.
        paths = [str(Path(self.root, "src")), *filter(None, [os.environ.get("PYTHONPATH")])]
        subprocess.run(
            [sys.executable, "-m", "crosstally._kernels.building"],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
            check=True,
        )
        if version != "editable":
            build_data.update(pure_python=False, infer_tag=True)
            build_data["artifacts"].append("/src/crosstally/_kernels/machine_code")
