# Build from the top of the checkout: docker build -f deploy/Dockerfile -t student-risk-scorer .
FROM python:3.12-slim-bookworm AS build
RUN python -m venv /opt/scorer
ENV PATH=/opt/scorer/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
# PyPI's torch for Linux brings several gigabytes of CUDA.
COPY constraints.txt ./
RUN pip install --constraint constraints.txt --index-url https://download.pytorch.org/whl/cpu torch
COPY . ./
RUN pip install --constraint constraints.txt '.[mysql]'

FROM python:3.12-slim-bookworm
# LightGBM needs OpenMP.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 scorer
COPY --from=build /opt/scorer /opt/scorer
ENV PATH=/opt/scorer/bin:$PATH PYTHONUNBUFFERED=1 MPLCONFIGDIR=/tmp/matplotlib
USER 10001
# Mount the folder that holds scorer.toml here. The image has no Postgres: set SCORER_DATABASE_URL.
WORKDIR /site
ENTRYPOINT ["scorer"]
CMD ["worker"]
