# Targets: cpu (the default) and cuda. docs/operations.md explains the build arguments.

FROM mambaorg/micromamba:2.3.2 AS micromamba

FROM python:3.11-slim AS wheel
ENV PIP_NO_CACHE_DIR=1
WORKDIR /source
# In one piece, because tolka/ holds links to the folders beside it.
COPY . /source
RUN python -m pip wheel --no-deps --wheel-dir /wheel .

FROM wheel AS packages-cpu
RUN python -m venv --without-pip /tolka \
    && python -m pip --python /tolka install /wheel/*.whl

FROM packages-cpu AS packages-cuda
RUN python -m pip --python /tolka install "$(echo /wheel/*.whl)[cuda]"

# Only these two stages ever hold torch.
FROM wheel AS bundles-cpu
COPY --from=micromamba /bin/micromamba /tools/micromamba
ARG MODELS=google-t5/t5-base
ARG PRECISION=int8
RUN sh deploy/container/bake.sh cpu "$PRECISION" "$MODELS"

FROM wheel AS bundles-cuda
COPY --from=micromamba /bin/micromamba /tools/micromamba
ARG MODELS=google-t5/t5-base
ARG PRECISION=float16
RUN sh deploy/container/bake.sh cuda "$PRECISION" "$MODELS"

FROM python:3.11-slim AS runtime
ENV PATH=/tolka/bin:$PATH PYTHONDONTWRITEBYTECODE=1 TOLKA_HOST=0.0.0.0
COPY deploy/container/entrypoint.sh deploy/container/healthcheck.py /container/
EXPOSE 5000 50051
HEALTHCHECK --interval=10s --timeout=5s --start-period=120s CMD ["python", "/container/healthcheck.py"]
ENTRYPOINT ["sh", "/container/entrypoint.sh"]
CMD ["serve"]

# CUDA and cuDNN come as wheels, and the NVIDIA container toolkit mounts the driver.
FROM runtime AS cuda
ENV TOLKA_DEVICE=cuda NVIDIA_DRIVER_CAPABILITIES=compute,utility
# GKE has no toolkit, and mounts the driver here.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
COPY --from=packages-cuda /tolka /tolka
COPY --from=bundles-cuda /models /models
USER 65532:65532

FROM runtime AS cpu
ENV TOLKA_DEVICE=cpu TOLKA_CACHE_DIR=/cache
COPY --from=packages-cpu /tolka /tolka
COPY --from=bundles-cpu /models /models
# Loading a model leaves its kernels and fused graphs in the cache. On another kind of CPU, each start makes them again.
RUN python -c "import glob, tolka; [tolka.Translator(each).close() for each in glob.glob('/models/*')]" \
    && mkdir -p /cache && chmod -R a+rX /cache
USER 65532:65532
