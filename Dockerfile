# Serves the ONNX export that is mounted at /repository. See docs/serving.md.
FROM python:3.12-slim

COPY constraints.txt /source/
COPY hf_cat /source/hf_cat
COPY slim /source/slim
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source/slim

USER 65534
EXPOSE 8000
ENTRYPOINT ["hf-cat", "serve", "/repository", "--host", "0.0.0.0"]
