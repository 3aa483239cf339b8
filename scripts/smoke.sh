#!/bin/sh
# Runs the smoke tests at one end of the supported versions. Further arguments go to pytest.
#   lowest: every lower bound in pyproject.toml exactly, and Postgres 15.
#   newest: the newest Postgres on conda-forge, the newest Python for which it has torch, and the newest packages.
# Python, Postgres and torch come from conda-forge, whose torch needs no CUDA. The rest comes from PyPI.
# The environment is kept in .venv/smoke for the next time. Delete it to take newer versions.
set -eu
cd "$(dirname "$0")/.."
end=${1:-}
case $end in
    lowest | newest) shift ;;
    *) echo "Usage: $0 lowest|newest [PYTEST OPTION]..." >&2 && exit 2 ;;
esac
conda=$(command -v micromamba || command -v mamba) || {
    echo "This needs micromamba or mamba: https://mamba.readthedocs.io" >&2 && exit 1
}
mkdir -p .venv/smoke
prefix=$(cd .venv/smoke && pwd -P)/$end
pins=$prefix.txt

from_conda_forge() { "$conda" "$@" --quiet --override-channels --channel conda-forge; }
bound() { sed -n "s/^\(# \)\{0,1\}$1==//p" "$pins"; }

# Makes the environment, unless the one that is kept was made of the same packages.
create() {
    [ "$(cat "$prefix/made-of" 2>/dev/null)" = "$*" ] && return
    rm -rf "$prefix"
    from_conda_forge create --yes --prefix "$prefix" pip "$@"
    echo "$*" >"$prefix/made-of"
}

newest_python() {
    latest=$(from_conda_forge search python --json | sed -n 's/.*"version": "3\.\([0-9]*\)\.[0-9]*".*/\1/p' | sort -n | tail -1)
    for minor in $(seq "$latest" -1 11); do
        from_conda_forge create --yes --dry-run --prefix "$prefix.trial" "python=3.$minor" pytorch-cpu >/dev/null 2>&1 &&
            echo "3.$minor" && return
        echo "conda-forge has no torch for Python 3.$minor yet." >&2
    done
    return 1
}

if [ "$end" = lowest ]; then
    "$(scripts/require.sh python)" scripts/lowest_bounds.py >"$pins"
    create "python=$(bound python)" "pytorch-cpu==$(bound torch)" postgresql=15
else
    : >"$pins"
    python=$(newest_python)
    create "python=$python" pytorch-cpu postgresql
    # Users see these warnings, and each tells of a later release that will break.
    set -- -W error::FutureWarning "$@"
fi

# The tests start the first Postgres that they find, unless they are given a server.
PATH=$prefix/bin:$PATH
python -m pip install --disable-pip-version-check --quiet --constraint "$pins" '.[dev]'
python --version
postgres --version
python -m pip list --disable-pip-version-check --format=freeze | tr '\n' ' ' | fold -s -w 110
echo
exec python -m pytest tests/smoke.py tests/test_upgrade.py tests/test_tutorial.py "$@"
