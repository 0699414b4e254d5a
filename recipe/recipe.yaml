schema_version: 1

context:
  version: "0.2.0"
  python_min: "3.9"

recipe:
  name: conda-gpu-env
  version: ${{ version }}

source:
  path: ..
  filter:
    - activate.d/**
    - conda_gpu_env/**
    - deactivate.d/**
    - LICENSE
    - README.md
    - pyproject.toml

build:
  number: 0

outputs:
  - package:
      name: gpu-env-hooks
    build:
      noarch: generic
      script: python -B -m conda_gpu_env.activation.installation "$PREFIX"
      python:
        # Which Python will run the engine is not known here.
        skip_pyc_compilation: ["**"]
    requirements:
      # Nothing at run time, so that the hooks never move a solve.
      build:
        - python >=${{ python_min }}
    tests:
      - package_contents:
          files:
            - bin/gpu-env-hooks
            - etc/conda/activate.d/zz-gpu-env-hooks.sh
            - etc/conda/deactivate.d/zz-gpu-env-hooks.sh
            - etc/conda/activate.d/zz-gpu-env-hooks.bat
            - share/gpu-env-hooks/activation/run.py
      - requirements:
          run:
            - python ${{ python_min }}.*
        script:
          - gpu-env-hooks
          # A toolkit's libdevice must reach XLA on activation, and leave on deactivation.
          - export CONDA_PREFIX="$PREFIX"
          - unset XLA_FLAGS
          - mkdir -p "$PREFIX/nvvm/libdevice"
          - echo bitcode > "$PREFIX/nvvm/libdevice/libdevice.10.bc"
          - touch "$PREFIX/conda-meta/history"
          - . "$PREFIX/etc/conda/activate.d/zz-gpu-env-hooks.sh"
          - test -f "${XLA_FLAGS#*=}/nvvm/libdevice/libdevice.10.bc"
          - . "$PREFIX/etc/conda/deactivate.d/zz-gpu-env-hooks.sh"
          - test -z "${XLA_FLAGS+set}"
    about:
      summary: Activation hooks that let frameworks find a conda environment's CUDA
      license: MIT
      license_file: LICENSE

  - package:
      name: conda-gpu-env
    build:
      noarch: python
      script: python -m pip install . --no-deps --no-build-isolation
      python:
        entry_points:
          - gpu-env = conda_gpu_env.cli.main:main
    requirements:
      host:
        - python ${{ python_min }}.*
        - hatchling >=1.21
        - pip
      run:
        - python >=${{ python_min }}
        - conda >=23.11
        - nvidia-ml-py
        - packaging
        - platformdirs
        - ruamel.yaml
        - tomlkit
        # Only Windows has DLLs to read. Not every mirror has uv for it, so there --solve asks for uv if it is missing.
        - if: system == "win"
          then: [__win, pefile]
          else: [__unix, uv >=0.8]
    tests:
      # The package for Windows is tested under Wine, in tests/real/windows/.
      - if: system == "unix"
        then:
          - python:
              imports:
                - conda_gpu_env.cli.main
                - conda_gpu_env.plugin
              python_version: ${{ python_min }}.*
              pip_check: false
          - script:
              - gpu-env --version
              - gpu-env host --driver 535.104.05 --gpu "RTX 4090" | grep "capability 8.9"
              - python -m conda gpu-env explain libdevice-not-found
    about:
      summary: A conda plugin that finds, explains and repairs CUDA faults in environments
      license: MIT
      license_file: LICENSE
