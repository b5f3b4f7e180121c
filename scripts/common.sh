# shellcheck shell=bash
# What the scripts share. Sourcing this moves to the repository's root.

set -euo pipefail
cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/.."

# Debian's own Python, which the packages below equip, whatever else is on the PATH.
readonly system_python=/usr/bin/python3
readonly venv=.deps/venv

say() { printf '==> %s\n' "$*" >&2; }

fail() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

as_root() {
  if ((EUID == 0)); then
    "$@" >/dev/null
  elif command -v sudo >/dev/null; then
    say "This needs root: sudo $*"
    sudo "$@" >/dev/null
  else
    fail "there is no sudo here; run this as root, then try again: $*"
  fi
}

apt_get_as_root() { as_root env DEBIAN_FRONTEND=noninteractive apt-get "$@"; }

debian_mirror() {
  # shellcheck disable=SC2016 # apt fills this in
  apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' 'Origin: Debian' | tail -n 1
}

# Debian 12 has LLVM 22 among its security updates, which a root from debootstrap does not follow.
enable_security_updates() {
  local mirror list=/etc/apt/sources.list.d/bookworm-security.list
  mirror=$(debian_mirror)
  [[ -n $mirror && ! -e $list ]] || fail "apt has no LLVM 22; it is in Debian 12's bookworm-security"
  say "LLVM 22 is in bookworm-security, so that is being added to apt's sources, as $list"
  as_root tee "$list" <<<"deb ${mirror%/}-security bookworm-security main"
  apt_get_as_root update
}

install_packages() {
  command -v dpkg-query >/dev/null || fail "these scripts need Debian 12, to install: $*"
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null) =~ ^installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "Installing Debian packages: ${missing[*]}"
  apt_get_as_root update
  [[ $(apt-cache madison clang-22) ]] || enable_security_updates
  apt_get_as_root install --yes --no-install-recommends "${missing[@]}"
}

# unpack_wheel NAME VERSION: for the C++ library in it.
unpack_wheel() {
  [[ ! -e .deps/$1/$1-$2.dist-info ]] || return 0
  install_packages python3-pip ca-certificates
  say "Installing $1 $2 from PyPI into .deps/$1"
  "$system_python" -m pip install --quiet --root-user-action=ignore --no-deps --upgrade \
    --target ".deps/$1" "$1==$2"
}

# What an import by name needs. An installation takes it along.
install_hub_client() {
  local packages
  mapfile -t packages < <(grep -E '^(huggingface_hub|Jinja2)==' scripts/requirements.txt)
  [[ ! -e .deps/hub/python/${packages[0]/==/-}.dist-info ]] || return 0
  install_packages python3-pip ca-certificates
  say "Installing ${packages[*]} from PyPI into .deps/hub"
  "$system_python" -m pip install --quiet --root-user-action=ignore --no-compile --upgrade \
    --constraint scripts/requirements.txt --target .deps/hub/python "${packages[@]}"
}

install_build_tools() {
  local packages
  mapfile -t packages < <(awk '/^[a-z]/ {print $2}' cmake/packages.txt)
  install_packages cmake ninja-build "${packages[@]}" "$@"
  unpack_wheel halide 21.0.0
  unpack_wheel pyarrow 27.0.0
  install_hub_client
}

install_python_environment() {
  install_python_packages scripts/requirements.txt
}

install_python_packages() {
  if [[ ! -x $venv/bin/pip ]]; then
    install_packages python3-venv ca-certificates
    "$system_python" -m venv "$venv"
  fi
  local missing
  missing=$(comm -23 <(grep '==' "$1" | sort) <("$venv/bin/python" -m pip freeze | sort))
  [[ -n $missing ]] || return 0
  say "Installing from PyPI into $venv (5 GB in all, with PyTorch): ${missing//$'\n'/ }"
  "$venv/bin/python" -m pip install --quiet --no-compile --requirement "$1"
}

# Builds the default CMake preset, or that which the variable `preset` names.
build_targets() {
  local name=${preset:-default} folder=build
  [[ $name == default ]] || folder=build-$name
  say "Building $*"
  cmake --preset "$name" --log-level=WARNING >/dev/null
  ninja -C "$folder" -j "$(nproc)" "$@" >&2
}

install_test_packages() {
  install_build_tools clang-format-22 clang-tidy-22 git iproute2 libgmock-dev libgtest-dev \
    mpich ocl-icd-libopencl1 openmpi-bin pocl-opencl-icd python3-venv shellcheck
}

install_test_tools() {
  install_test_packages
  install_python_environment
}

install_sanitizers() {
  install_test_tools
  install_packages libclang-rt-22-dev
  # LLVM's libraries are not instrumented, so they never undo what its headers poison. The compiler
  # leaves its memory to the end of the process. With ASan's signal stack, a kernel's process fails
  # as it ends.
  export ASAN_OPTIONS=allow_user_poisoning=0:detect_leaks=0:use_sigaltstack=0
}
