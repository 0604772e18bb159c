# `make generate` builds these plugins from the versions pinned in tools/.
version: v2
clean: true
plugins:
  - local: .tools/bin/protoc-gen-go
    out: gen/go
    opt: paths=source_relative
  - local: .tools/bin/protoc-gen-go-grpc
    out: gen/go
    opt: paths=source_relative
  - local: .tools/bin/protoc-gen-grpc-gateway
    out: gen/go
    opt: [paths=source_relative, grpc_api_configuration=proto/http.yaml]
  - local: .tools/bin/protoc-gen-openapiv2
    out: gen/openapi
    strategy: all
    # The dialect's JSON is not the JSON of its messages.
    exclude_types: [postmortem.v1.DialectService]
    opt:
      - grpc_api_configuration=proto/http.yaml
      - openapi_configuration=proto/openapi.yaml
      - allow_merge=true
      - merge_file_name=postmortem
      - json_names_for_fields=false
  - protoc_builtin: python
    protoc_path: [.venv/protoc/bin/python, -m, grpc_tools.protoc]
    out: gen/python
  - local: [.venv/protoc/bin/python, tools/grpc_python_plugin.py]
    out: gen/python
  - local: .venv/protoc/bin/protoc-gen-mypy
    out: gen/python
    opt: quiet
  - local: .venv/protoc/bin/protoc-gen-mypy_grpc
    out: gen/python
    opt: quiet
