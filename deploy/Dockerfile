# From the repository's root:  docker build -f deploy/Dockerfile --target cpu .   (or --target gpu)
FROM python:3.12-slim AS base
COPY pyproject.toml README.md LICENSE /source/
COPY valuescope /source/valuescope
RUN pip install --no-cache-dir /source \
    && useradd --system --create-home valuescope \
    && install -d -o valuescope /state
# A container has to listen on its own interface; publish the port on loopback.
ENV VALUESCOPE_HOST=0.0.0.0 VALUESCOPE_STATE=/state
ENTRYPOINT ["valuescope"]

# CUDA and cuDNN come as wheels, and the driver from the host.
FROM base AS gpu
RUN pip uninstall --yes onnxruntime \
    && pip install --no-cache-dir onnx "onnxruntime-gpu[cuda,cudnn]"
ENV VALUESCOPE_DEVICE=cuda
USER valuescope

FROM base AS cpu
USER valuescope
