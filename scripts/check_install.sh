#!/usr/bin/env bash
# Install the project as a user would, outside the checkout, and run the demo there from a read-only
# install, with an empty home folder and no network.
# Usage, after `make lint`: check_install.sh wheel|git
set -euo pipefail
project=$(cd "$(dirname "$0")/.." && pwd)
uv="$project/.venv/bin/uv"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

if [ "${1:-wheel}" = git ]; then
    source="git+file://$project"
else
    "$uv" build --quiet --wheel --python "$project/.venv/bin/python" --out-dir dist "$project"
    source=$(echo dist/*.whl)
fi
"$uv" venv --quiet --python "$project/.venv/bin/python" env
"$uv" pip install --quiet --python env/bin/python "$source"

confined=(unshare --net --mount --map-root-user sh -c 'mount --bind -o ro env env && exec "$@"' sh)
if ! "${confined[@]}" true 2>/dev/null; then
    echo "This system has no namespaces, so the demo runs with a network and a writable install."
    confined=()
fi
mkdir home
"${confined[@]}" env -i HOME="$scratch/home" PATH="$scratch/env/bin" bayes-review demo --out out
ls out/report.html out/summary.json out/people.csv out/reviews.parquet out/fits/tracer.nc
