# shellcheck shell=bash
# What the scripts share: installing packages and configuring the build. Source it from the root.

build_packages=(gcc g++ cmake ninja-build libjson-c-dev libcsv-dev libfast-float-dev zlib1g-dev)
# shellcheck disable=SC2034  # for the scripts that source this
test_packages=("${build_packages[@]}" libgtest-dev libgmock-dev libopenmpi-dev openmpi-bin python3
  time)

# Installs those of the given Debian or Ubuntu packages that are missing.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu; assuming that you have the likes of: $*" >&2
    return
  fi
  local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q)
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Abbrev}' "$package" 2>/dev/null) == *[ih]i* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "There is no sudo here. As root, run: apt-get install ${missing[*]}" >&2
      return 1
    fi
    apt=(sudo "${apt[@]}")
  fi
  echo "Installing ${missing[*]}"
  # One unreachable source fails the update, though the others may have all that is needed.
  "${apt[@]}" update || echo "Going on with the package lists as they are" >&2
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}"
}

# XGBoost 3.4 needs a newer Python than Debian 12's.
python_3_12=$PWD/build/python-3.12/bin/python

install_python_3_12() {
  [[ -x $python_3_12 ]] && return
  if ! command -v micromamba >/dev/null; then
    echo "This needs micromamba on the PATH, to install Python 3.12" >&2
    return 1
  fi
  micromamba create --quiet --yes --prefix "${python_3_12%/bin/python}" --override-channels \
    --channel conda-forge python=3.12 pip
}

# The oldest compute capability that rowpart supports, without its dot.
oldest_gpu=75

query_gpus() { nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>&1 || true; }

# Prints the compute capability of each kind of supported GPU here, a line each: 90 for an H100.
local_gpus() {
  local gpu
  for gpu in $(query_gpus | sed -nE 's/^([0-9]+)\.([0-9])$/\1\2/p' | sort -un); do
    if ((gpu >= oldest_gpu)); then echo "$gpu"; fi
  done
}

# For when local_gpus prints nothing.
why_no_gpu() {
  local answer
  answer=$(query_gpus | sed -n 1p)
  if ! command -v nvidia-smi >/dev/null; then
    echo "there is no NVIDIA driver here"
  elif [[ $answer =~ ^[0-9]+\.[0-9]$ ]]; then
    echo "the GPU has compute capability $answer, and rowpart needs" \
      "$((oldest_gpu / 10)).$((oldest_gpu % 10)) or later"
  else
    echo "nvidia-smi says: $answer"
  fi
}

# Prints CUDAARCHS if it is set, and otherwise as few architectures as will run here.
cuda_architectures() {
  if [[ ${CUDAARCHS:-} ]]; then
    echo "$CUDAARCHS"
    return
  fi
  local gpu known chosen=""
  known=$(PATH=$PATH:${CUDA_PATH:-${CUDA_HOME:-/usr/local/cuda}}/bin \
    "${CUDACXX:-nvcc}" --list-gpu-code 2>/dev/null || true)
  for gpu in $(local_gpus); do
    if grep -qx "sm_$gpu" <<<"$known"; then chosen+=";$gpu-real"; else chosen+=";$oldest_gpu"; fi
  done
  # Without "-real" an architecture brings PTX, which any later GPU can run.
  chosen=${chosen#;}
  echo "${chosen:-$oldest_gpu}"
}

# Configures build/default. The arguments go to CMake, and override these.
configure() {
  cmake --preset default --no-warn-unused-cli -DROWPART_CUDA=AUTO \
    -DCMAKE_CUDA_ARCHITECTURES="$(cuda_architectures)" "$@"
}
