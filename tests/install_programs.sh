#!/bin/sh
# Gets the programs that the tests run, on Debian and its relatives. Elsewhere, those tests skip.
# All but Chromium are unpacked into .venv-programs/, which needs no root and starts no service.
set -eu
prefix="$(cd "$(dirname "$0")/.." && pwd)/.venv-programs"
command -v apt-get >/dev/null || exit 0
if [ "$(id -u)" = 0 ] && ! { [ -e "$prefix/complete" ] && command -v chromium >/dev/null; }; then
    apt-get --quiet update
    DEBIAN_FRONTEND=noninteractive apt-get --quiet --yes --no-install-recommends install chromium fonts-dejavu-core
fi
[ ! -e "$prefix/complete" ] || exit 0
rm -rf "$prefix"

conda_packages="docker-compose gettext-tools grpcurl kustomize trivy"
conda=$(command -v micromamba || command -v mamba || command -v conda || true)
if [ -n "$conda" ]; then
    # shellcheck disable=SC2086
    "$conda" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge $conda_packages
else
    echo "Without micromamba or conda, these are left out, and their tests will skip: $conda_packages" >&2
fi

mkdir -p "$prefix/bin" "$prefix/debian"
cd "$prefix/debian"
debian_packages="bubblewrap haproxy prometheus shellcheck"
# shellcheck disable=SC2086
libraries=$(apt-get --simulate --no-install-recommends install $debian_packages | awk '/^Inst lib/ && !/libjs/ {print $2}')
# shellcheck disable=SC2086
apt-get --quiet download $debian_packages $libraries
for package in *.deb; do
    dpkg --extract "$package" .
    rm "$package"
done
for program in bin/bwrap sbin/haproxy bin/prometheus bin/promtool bin/shellcheck; do
    launcher="$prefix/bin/${program#*/}"
    printf '#!/bin/sh\nLD_LIBRARY_PATH="%s" exec "%s" "$@"\n' "$PWD/usr/lib/$(uname -m)-linux-gnu" "$PWD/usr/$program" >"$launcher"
    chmod +x "$launcher"
done
[ -z "$conda" ] || touch "$prefix/complete"
