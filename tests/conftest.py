import os

import pytest
from hypothesis import HealthCheck, Phase, settings
from support import SHARED

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("HYPOTHESIS_EXAMPLES", "100")),
    suppress_health_check=list(HealthCheck),
    phases=[Phase.explicit, Phase.generate, Phase.shrink],  # Explaining a failure takes minutes.
)
settings.load_profile("seeded")

# No test may look for credentials anywhere but in what it is given.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.fixture
def logs():
    if not (SHARED / "logs").is_dir():
        pytest.skip("the real logs are not beside this checkout")
    return SHARED / "logs"


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a file, exactly as given, and return its path."""

    def write(content, name="log.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
