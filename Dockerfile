FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/steadyrank \
    && /opt/steadyrank/bin/pip install --no-cache-dir -c constraints.txt ".[postgres]"

FROM python:3.11-slim
# The home folder takes Numba's compiled kernels and matplotlib's font cache.
RUN useradd --create-home --uid 10001 steadyrank
COPY --from=build /opt/steadyrank /opt/steadyrank
ENV PATH=/opt/steadyrank/bin:$PATH
USER 10001
WORKDIR /home/steadyrank
EXPOSE 8000
ENTRYPOINT ["steadyrank"]
CMD ["--help"]
