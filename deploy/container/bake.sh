#!/bin/sh
# bake.sh DEVICE PRECISION MODEL,MODEL,...: fills /models while the image is built. Bundles are copied as they are.
set -eu
device=$1 precision=$2 models=$3

install_exporter() {
    # PyPI's torch for Linux brings gigabytes of CUDA, which no export uses. conda-forge has a build without.
    torch_version=$(sed -n 's/.*"torch==\([^"]*\)".*/\1/p' pyproject.toml)
    /tools/micromamba create --quiet --yes --root-prefix /tmp/conda --prefix /tmp/exporter \
        --override-channels --channel conda-forge python=3.11 pip "pytorch-cpu=$torch_version"
    /tmp/exporter/bin/pip install "$(echo /wheel/*.whl)[export]"
}

mkdir /models
position=0
IFS=,
for model in $models; do
    # Numbered, because the order of models settles which one serves a pair.
    position=$((position + 1))
    bundle=$(printf '/models/%03d-%s' "$position" "$(basename "$model")")
    if [ -f "$model/manifest.json" ]; then
        cp -RL "$model" "$bundle"
    else
        [ -d /tmp/exporter ] || install_exporter
        HF_HOME=/tmp/checkpoints /tmp/exporter/bin/tolka export "$model" "$bundle" --device "$device" --precision "$precision"
    fi
done
chmod -R a+rX /models
rm -rf /tmp/conda /tmp/exporter /tmp/checkpoints
