# shellcheck shell=bash
# Sourced by the scripts here: moves to the top of the tree, and can install packages and build.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
top=$PWD
build=${CUWHY_BUILD:-$top/build}
jobs=$(nproc)

say() {
    printf '== %s\n' "$*" >&2
}

# Each argument is PACKAGE=PROGRAM, PACKAGE=MODULE.pc or PACKAGE=LIBRARY.so.N. The test is for the
# thing and not for the package, so that a copy from conda or a module system counts.
install_missing() {
    local need missing=() as_root=()
    for need; do
        case $need in
        *.pc) pkg-config --exists "$(basename "${need#*=}" .pc)" 2>/dev/null ;;
        *.so.*) [[ $(gcc -print-file-name="${need#*=}" 2>/dev/null) == /* ]] ;;
        *) command -v "${need#*=}" >/dev/null ;;
        esac || missing+=("${need%%=*}")
    done
    ((${#missing[@]})) || return 0

    ((EUID == 0)) || as_root=(sudo)
    if ! command -v apt-get >/dev/null || ! command -v "${as_root[0]:-true}" >/dev/null; then
        say "cannot use apt-get as root here; please install what Debian calls: ${missing[*]}"
        return 1
    fi
    say "installing ${missing[*]}"
    # One unreachable source is no reason to stop, if the others have the packages.
    "${as_root[@]}" apt-get -qq update || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq install --no-remove --no-install-recommends "${missing[@]}" >/dev/null
    hash -r
}

install_build_packages() {
    install_missing gcc=gcc g++=g++ make=make autoconf=autoreconf automake=automake \
        pkg-config=pkg-config python3=python3 libsqlite3-dev=sqlite3.pc \
        libjansson-dev=jansson.pc libdw-dev=libdw.pc libunwind8=libunwind.so.8 \
        libcmocka-dev=cmocka.pc libyajl-dev=yajl.pc zlib1g-dev=zlib.pc
}

# Prints the value that configure gave a variable.
configured() {
    sed -n "s/^$1 = *//p" "$build/Makefile"
}

# The arguments are configure's. With none, an existing build keeps its options, unless it found
# no toolkit: one may have been installed since.
build_cuwhy() {
    install_build_packages
    say "building in $build"
    [[ -f configure && -f Makefile.in ]] || autoreconf --install 2> >(grep -v ": installing " >&2)
    mkdir -p "$build"
    if (($#)) || [[ ! -f $build/Makefile ]]; then
        (cd "$build" && "$top/configure" --quiet "$@")
    elif [[ -z $(configured CUDA_HOME) ]]; then
        (cd "$build" && ./config.status --quiet --recheck >/dev/null && ./config.status --quiet)
    fi
    make -s -C "$build" -j"$jobs" >/dev/null
    [[ -n $(configured CUDA_HOME) ]] ||
        say "no CUDA Toolkit: built the analyzer alone, which reads traces but cannot record them"
}
