# shellcheck shell=bash
# Set-up that the scripts share. Source it from the repository's root.

note() { printf '==> %s\n' "$*" >&2; }

die() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    else
        command -v sudo >/dev/null || die "this needs root, and sudo is not installed: $*"
        sudo "$@"
    fi
}

# A line of a package list is `PACKAGE[|ALTERNATIVE...] [COMMAND]`. It is satisfied when one of the
# packages is installed, or the command is there already.
is_satisfied() {
    local choices=$1 command=$2 package
    [[ $command ]] && command -v "$command" >/dev/null && return
    for package in ${choices//|/ }; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] && return
    done
    return 1
}

first_available() {
    local package
    for package in ${1//|/ }; do
        if [[ $(LC_ALL=C apt-cache policy "$package") =~ Candidate:\ [0-9] ]]; then
            echo "$package"
            return
        fi
    done
    note "this system has no package $1; what needs it will say so"
}

# Installs what is missing of the named lists in scripts/packages/.
install_packages() {
    local list choices command missing=() packages=()
    if ! command -v apt-get >/dev/null; then
        note "not Debian or Ubuntu: install the equivalents of scripts/packages/*.txt yourself"
        return
    fi
    for list in "$@"; do
        while read -r choices command; do
            [[ -z $choices || $choices == \#* ]] && continue
            is_satisfied "$choices" "$command" || missing+=("$choices")
        done <"scripts/packages/$list.txt"
    done
    ((${#missing[@]})) || return 0
    note "installing ${missing[*]}"
    as_root apt-get update -qq >&2 || note "could not refresh the package lists"
    mapfile -t packages < <(for choices in "${missing[@]}"; do first_available "$choices"; done)
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        -o Acquire::Retries=3 -o DPkg::Lock::Timeout=600 "${packages[@]}" </dev/null >/dev/null
}

install_web_tools() {
    [[ web/node_modules/.package-lock.json -nt web/package-lock.json ]] && return
    note "installing the viewer's build tools with npm"
    (cd web && npm ci --no-audit --no-fund --loglevel=error >&2)
}

# build_in FOLDER [MESON OPTION...]
build_in() {
    local folder=$1
    shift
    note "building in $folder/"
    if [[ ! -f $folder/build.ninja ]]; then
        local log
        log=$(meson setup "$folder" "$@") || die "$log"
    elif (($#)); then
        meson configure "$folder" "$@" >/dev/null
    fi
    run_ninja "$folder"
}

# Ninja's progress is one line on a terminal, but a line for each file anywhere else.
run_ninja() {
    local quiet=--quiet
    [[ -t 1 ]] && quiet=
    ninja ${quiet:+"$quiet"} -C "$@"
}

# Builds the given Ninja targets in build-asan/, with ASan, UBSan and libFuzzer's instrumentation.
build_sanitized() {
    CC=clang CFLAGS=-fno-sanitize-recover=all build_in build-asan -Db_sanitize=address,undefined \
        -Db_lundef=false -Dfuzzers=true -Doptimization=1 -Dwerror=true &&
        run_ninja build-asan "$@"
}

# Older sanitizer runtimes crash at random under the address randomization of newer kernels.
sanitized() {
    local launcher=()
    setarch -R true 2>/dev/null && launcher=(setarch -R)
    UBSAN_OPTIONS=print_stacktrace=1 "${launcher[@]}" "$@"
}

# Debian 12 has no Ruff, so it comes from conda-forge or else from PyPI. Prints its path.
find_ruff() {
    local version=0.16.9 prefix
    prefix=${XDG_CACHE_HOME:-$HOME/.cache}/sonde-tools/ruff-$version
    if [[ ! -x $prefix/bin/ruff ]]; then
        note "installing Ruff $version in $prefix"
        if command -v micromamba >/dev/null; then
            micromamba create -q -y -p "$prefix" -c conda-forge "ruff=$version" >&2
        else
            /usr/bin/python3 -m venv "$prefix" && "$prefix/bin/pip" install -q "ruff==$version" >&2
        fi
    fi
    echo "$prefix/bin/ruff"
}
