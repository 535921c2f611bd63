# shellcheck shell=bash
# What the integrations' build scripts share: getting a host's pinned source distribution, and
# installing it with rowpart.cmake added to its build. Set `here` to the integration's folder first.

pip=("${PYTHON:-python3}" -m pip --quiet --disable-pip-version-check)

# Arguments: the package, a file that marks an installed one, and the script's own arguments. Leaves
# the sources in $work.
# shellcheck disable=SC2154  # the script that sources this sets `here`
fetch_host() {
  package=$1 prefix=${3:-}
  if [[ $prefix == -* || -z $prefix ]]; then
    echo "Usage: $0 PREFIX [-DCMAKE_OPTION=VALUE...]" >&2
    exit 2
  fi
  settings=("--config-settings=cmake.define.CMAKE_PROJECT_${package}_INCLUDE=$here/rowpart.cmake")
  local option
  for option in "${@:4}"; do
    if [[ $option != -D*=* ]]; then
      echo "'$option' is not of the form -DCMAKE_OPTION=VALUE" >&2
      exit 2
    fi
    settings+=("--config-settings=cmake.define.${option#-D}")
  done
  # pip would delete it.
  if [[ -e $prefix/$package && ! -e $prefix/$package/$2 ]]; then
    echo "$prefix/$package exists, and is not an installed $package. Choose another PREFIX." >&2
    exit 1
  fi
  mkdir -p "$prefix"

  # The same folder every time, so that ccache knows the files again.
  work=$(dirname "$(dirname "$here")")/build/$package-source
  rm -rf "$work"
  "${pip[@]}" download --no-deps --no-binary "$package" --require-hashes \
    --requirement "$here/requirements.txt" --dest "$work"
  tar -xf "$work/$package"-*.tar.gz -C "$work" --strip-components=1
}

# The argument names the packages that it needs.
install_host() {
  echo "Compiling $package, which takes some minutes"
  "${pip[@]}" install --no-deps --upgrade --target "$prefix" "${settings[@]}" \
    "--config-settings=build-dir=$work/build" "$work"
  echo "Installed. Put $prefix on PYTHONPATH; the package also needs $1."
}
