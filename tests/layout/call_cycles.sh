#!/usr/bin/env bash
# Source files do not call each other in circles. Object files say which needs which, and tsort finds the loops.
set -euo pipefail
cd "$TUSKER_BUILD"

# Objects of deleted sources may lie about, so the list comes from the compilation database.
mapfile -t objects < <(grep -oP '"directory": "\K[^"]+| -o \K\S+\.o' compile_commands.json | paste - - |
    awk '{print $1 "/" $2}' | grep -F -e "$PWD/common/" -e "$PWD/src/" -e "$PWD/node/")
((${#objects[@]} > 100))
nm -A -P "${objects[@]}" | sed -E "s|^$PWD/||; s|CMakeFiles/[^/]+/||; s|\.o:||" | awk '
    $3 == "U" { needs[++count] = $1 " " $2 }
    $3 ~ /^[TDRB]$/ { home[$2] = $1 }
    END { for (i = 1; i <= count; i++) { split(needs[i], need, " "); if (need[2] in home) print need[1], home[need[2]] } }' |
    sort -u | tsort >/dev/null
