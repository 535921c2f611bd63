# What .ci/run cannot install for itself. Debian 12 fixes the versions of the formatter and linters.
FROM nvidia/cuda:13.0.1-devel-ubuntu22.04 AS cuda
FROM mambaorg/micromamba:2 AS micromamba

FROM debian:12
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates g++ git make
COPY --from=cuda /usr/local/cuda-13.0 /usr/local/cuda
COPY --from=cuda /usr/include/nccl.h /usr/local/include/
COPY --from=micromamba /bin/micromamba /usr/local/bin/
ENV PATH=/usr/local/cuda/bin:$PATH
# The checkout is mounted, and belongs to another user.
RUN git config --system --add safe.directory '*'
