#!/usr/bin/env bash
# A folder includes only those above it in the table of docs/design.md. The station, which is built alone, and
# the firmware, which has no host under it, may use fewer still.
set -euo pipefail
design=$TUSKER_SOURCE/docs/design.md

# Reads grep's lines, FILE:#include "PATH", and prints those that break the order.
faults() {
    awk -F '[:"]' -v order="$(grep -oP '^\| `\K[a-z/]+(?=`)' <(sed -n '/^## Folders/,/^## [^F]/p' "$design"))" '
    function folder(path,  parts) {
        split(path, parts, "/")
        if (parts[1] == "src") return "src/" parts[2]
        return parts[1] == "common" || parts[1] == "node" ? parts[1] : "src/" parts[1]
    }
    BEGIN { count = split(order, names, "\n"); for (i = 1; i <= count; i++) rank[names[i]] = i }
    $3 ~ /\// && $3 !~ /^tusker\// {
        from = folder($1); to = folder($3)
        wrong = !(from in rank) || !(to in rank) || rank[to] > rank[from]
        if (from == "src/station" && to !~ /^(common|src\/(base|http|station))$/) wrong = 1
        if (from == "node" && $1 !~ /^node\/host\// && to !~ /^(common|node)$/) wrong = 1
        if (wrong) print $1 " may not include " $3
    }'
}

for planted in 'src/graph/a.c:#include "train/b.h"' 'common/a.c:#include "base/b.h"' \
    'src/station/a.c:#include "graph/b.h"' 'node/core/a.c:#include "data/b.h"' 'src/new/a.c:#include "base/b.h"'; do
    [[ $(faults <<<"$planted") ]] || { echo "This check passed over $planted" && exit 1; }
done

cd "$TUSKER_SOURCE"
! grep -r --include='*.[ch]' '^#include "' common src node | faults | grep .
