#!/bin/sh
# Builds both packages into a channel: RATTLER_BUILD FOLDER
set -eu
recipe=$(dirname -- "$0")/../recipe
"$1" build --recipe "$recipe" --channel conda-forge --output-dir "$2" --log-style plain
# rattler-build writes packages that only their owner can read.
chmod -R a+rX "$2"
