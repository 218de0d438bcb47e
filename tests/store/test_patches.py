import os
import subprocess

from auditor.store.patches import patch_for


def test_a_patch_to_a_script_applies_without_a_warning_and_leaves_it_executable(tmp_path):
    (script := tmp_path / "test.sh").write_text("old\n")
    script.chmod(0o755)
    patch = patch_for(tmp_path, {"test.sh": b"new\n", "constraints.txt": b"lib==1\n"})
    done = subprocess.run(["git", "apply"], input=patch, cwd=tmp_path, capture_output=True, check=True)
    assert (done.stderr, script.read_text(), os.access(script, os.X_OK)) == (b"", "new\n", True)
