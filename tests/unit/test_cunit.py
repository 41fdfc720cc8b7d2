"""Makes each CUnit test a test of its own, in a process and a folder of its own."""
import pytest

from support import BUILD, DATA, SHARED, execute

UNIT_TESTS = BUILD / "unit-tests"
SKIPPED = 77


@pytest.mark.parametrize("name", execute(UNIT_TESTS, "--list").stdout.split())
def test_unit(name):
    done = execute(UNIT_TESTS, name, status=None,
                   env={"RANKSTAT_CONFIG_DIR": DATA / "configs", "RANKSTAT_TEST_SHARED": SHARED})
    if done.returncode == SKIPPED:
        pytest.skip(done.stdout.strip())
    assert done.returncode == 0, done.stdout + done.stderr
