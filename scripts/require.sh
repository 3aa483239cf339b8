#!/bin/sh
# Makes sure of one thing that pip cannot install: python, openmp, postgres, pgbouncer, mariadb or chromium.
# It uses the system's package manager where that needs no password. Otherwise it puts the program in
# .venv/tools, from Debian's packages or conda-forge. For python, it prints the interpreter's path.
set -eu
cd "$(dirname "$0")/.."
need=$1
tools=$PWD/.venv/tools
PATH=$PATH:/usr/sbin:$tools/bin

case $need in
    python) debian="python3 python3-venv" fedora=python3.12 homebrew=python@3.12 ;;
    openmp) debian=libgomp1 fedora=libgomp homebrew=libomp ;;
    postgres) debian=postgresql fedora=postgresql-server homebrew=postgresql@17 ;;
    pgbouncer) debian=pgbouncer fedora=pgbouncer homebrew=pgbouncer ;;
    # Debian's core package has the server alone, and starts no service.
    mariadb) debian=mariadb-server-core fedora=mariadb-server homebrew=mariadb ;;
    # Playwright's driver needs libatomic.
    chromium) debian="chromium libatomic1" fedora="chromium libatomic" homebrew=chromium ;;
    *) echo "Usage: $0 python|openmp|postgres|pgbouncer|mariadb|chromium" >&2 && exit 2 ;;
esac

has() { command -v "$1" >/dev/null; }

# The system's comes first: it is built with optimisations, and is a quarter faster than one from pyenv.
find_python() {
    for name in /usr/bin/python3 python3 python3.14 python3.13 python3.12 python3.11; do
        "$name" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' && command -v "$name" && return
    done
}

present() {
    case $need in
        python) find_python ;;
        openmp) .venv/bin/python -c 'import lightgbm' ;;
        postgres) .venv/bin/python -c 'from scorer.store.binaries import server_programs as find; find()' ;;
        chromium) has chromium || has chromium-browser || has google-chrome ;;
        mariadb) has mariadbd ;;
        *) has "$need" ;;
    esac 2>/dev/null
}

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi; }

# shellcheck disable=SC2086  # The lists of packages are meant to split.
from_system() {
    if has brew; then
        brew install $homebrew
    elif ! as_root true 2>/dev/null; then
        return 1
    elif has apt-get; then
        as_root apt-get update -qq
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $debian
    else
        has dnf && as_root dnf install -qy $fedora
    fi
}

# Unpacks the packages and the libraries that they lack. Nothing outside .venv changes.
# shellcheck disable=SC2086
from_debian_archives() {
    has apt-get || return 1
    case $need in
        postgres) programs='usr/lib/postgresql/*/bin/*' ;;
        pgbouncer) programs=usr/sbin/pgbouncer ;;
        mariadb) programs=usr/sbin/mariadbd ;;
        chromium) programs=usr/lib/chromium/chromium ;;
        *) return 1 ;;
    esac
    apt=$tools/apt
    mkdir -p "$apt/lists/partial" "$apt/archives/partial" "$tools/bin"
    set -- -qq -o Dir::State::Lists="$apt/lists" -o Dir::Cache="$apt" -o Debug::NoLocking=true
    apt-get "$@" update
    apt-get "$@" install --download-only --reinstall --no-install-recommends $debian || return 1
    for archive in "$apt"/archives/*.deb; do dpkg-deb --extract "$archive" "$tools/debian"; done
    rm -rf "$apt"
    mkdir -p "$tools/lib"
    find "$tools/debian" -path '*/lib/*-linux-gnu/*' -name 'lib*.so*' -exec ln -sf {} "$tools/lib" \;
    # Chromium crashes where it finds no font.
    cat >"$tools/fonts.conf" <<END
<fontconfig>
  <include ignore_missing="yes">/etc/fonts/fonts.conf</include>
  <dir>$tools/debian/usr/share/fonts</dir>
  <cachedir>$tools/font-cache</cachedir>
  <match><edit name="family" mode="append_last"><string>DejaVu Sans</string></edit></match>
</fontconfig>
END
    for program in "$tools"/debian/$programs; do
        [ -x "$program" ] || return 1
        printf '#!/bin/sh\nFONTCONFIG_FILE="%s" LD_LIBRARY_PATH="%s" exec "%s" "$@"\n' \
            "$tools/fonts.conf" "$tools/lib" "$program" >"$tools/bin/${program##*/}"
        chmod +x "$tools/bin/${program##*/}"
    done
    # It would lead past the wrappers, to programs that cannot find their libraries.
    rm -f "$tools/bin/pg_config"
}

from_conda_forge() {
    [ "$need" = postgres ] || return 1
    conda=$(command -v micromamba || command -v mamba || command -v conda) || return 1
    "$conda" create --yes --quiet --prefix "$tools/conda" --override-channels --channel conda-forge \
        'postgresql>=15' || return 1
    mkdir -p "$tools/bin"
    for program in postgres initdb pg_ctl psql pg_dump pg_dumpall pg_restore; do
        ln -sf "$tools/conda/bin/$program" "$tools/bin/"
    done
}

present && exit
echo "Installing $need." >&2
from_system >&2 && present && exit
from_debian_archives >&2 && present && exit
from_conda_forge >&2 && present && exit
cat >&2 <<END
Could not install $need (Python must be 3.11 or newer, Postgres 15 or newer). Use one of these, then try again:
  sudo apt-get install $debian
  sudo dnf install $fedora
  brew install $homebrew
END
[ "$need" != postgres ] || echo "Or set SCORER_DATABASE_URL to a server that you have." >&2
exit 1
