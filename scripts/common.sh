# Shared by scripts/demo, scripts/test and .ci/run.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
jobs=$(getconf _NPROCESSORS_ONLN)

# Installs the Debian packages, listed in the given files, that are missing. Elsewhere it names them and goes on.
install_packages() {
    local packages missing=() as_root=()
    mapfile -t packages < <(sort -u "$@")
    if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
        echo "Tusker needs what Debian calls: ${packages[*]}" >&2
        return
    fi
    for package in "${packages[@]}"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing ${missing[*]}" >&2
    ((EUID == 0)) || as_root=(sudo)
    quietly "${as_root[@]}" apt-get update
    quietly "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "${missing[@]}"
}

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        echo "$output" >&2
        return 1
    }
}

# build FOLDER [CMAKE_OPTION...]
build() {
    local folder=$1
    shift
    echo "Building in ${folder#"$root"/}" >&2
    quietly cmake -S "$root" -B "$folder" "$@"
    quietly cmake --build "$folder" --parallel "$jobs"
}
