#!/usr/bin/env bash
# Builds the wheel through the sdist, then trains, evaluates and follows the tutorial with it.
#   tests/wheel.sh PYTHON     where PYTHON already has the dependencies
set -euo pipefail
python=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
tests=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$python" -m build --outdir "$work/dist" "$tests/.." >"$work/log" 2>&1 ||
  { cat "$work/log"; exit 1; }
cd "$work"

# The repository as a ZIP, in which links are plain files, must give the same package.
git -C "$tests/.." archive --prefix=source/ -o "$work/source.zip" HEAD
"$python" -m pip wheel --quiet --no-deps --wheel-dir zipped source.zip 2>log || { cat log; exit 1; }

# A new environment that borrows the dependencies. A path in a .pth file does not bring along that
# folder's own .pth files, so an editable install of the checkout stays out of sight.
site() { "$1" -c 'import sysconfig; print(sysconfig.get_path("purelib"))'; }
"$python" -m venv --without-pip env
"$python" -m pip --python env/bin/python install --quiet --no-deps dist/*.whl
site "$python" >"$(site env/bin/python)/dependencies.pth"

env/bin/python - <<'PYTHON'
import glob, os, zipfile
import statebench
from statebench.sweeps.sbatch import SCRIPTS

tops = {name.split("/")[0] for name in zipfile.ZipFile(*glob.glob("dist/*.whl")).namelist()}
assert {top for top in tops if not top.endswith(".dist-info")} == {"statebench"}, tops
zipped = zipfile.ZipFile(*glob.glob("zipped/*.whl"))
assert {"statebench/models/mixer.py", "statebench/configs/train.yaml"} <= set(zipped.namelist())
assert "statebench/studies/experiment/horizon.yaml" in zipped.namelist()
assert zipped.read("statebench/reports/baselines/zoo.csv").startswith(b"format_version")
assert os.path.realpath(statebench.__file__).startswith(os.getcwd()), statebench.__file__
assert (SCRIPTS / "train.sbatch").is_file()
PYTHON

env/bin/statebench train model=hybrid_neg run_dir=run train.steps=5 train.evaluate=false
env/bin/statebench eval run=run 'eval.lengths=[8,512]' eval.samples=4 out=figures
test -s figures/results.csv -a -s figures/accuracy_vs_length.pdf
env/bin/statebench train experiment=horizon seed=0 --cfg job >/dev/null
env/bin/statebench table baselines=published,study,zoo >/dev/null
mkdir tutorial
(cd tutorial && PATH=$work/env/bin:$PATH python "$tests/tutorial.py")
echo "the wheel works"
