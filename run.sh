#!/bin/sh
# Builds petrel, shows it or tests it, installing what is missing on Debian and Ubuntu.
set -eu
cd "$(dirname "$0")"

usage() {
    cat <<END
Usage: ./run.sh demo                  simulate, reconstruct and validate a scan, into demo/
       ./run.sh test [OPTION]...      build, and run the tests
       ./run.sh test-gpu [OPTION]...  the same on the GPU; a GPU test that is skipped fails
       ./run.sh build [OPTION]...     build build/petrel
       ./run.sh package [OPTION]...   make a .deb and a tarball, in build-package/
       ./run.sh wheel [OPTION]...     make a wheel that holds its libraries, in build-wheel/dist/
       ./run.sh install [PACKAGE]...  install missing Debian packages: these, or those of a build

Options go to CMake, as in -DPETREL_CUDA=OFF. PETREL_BUILD names another build folder.
Packages and wheels are compiled for all GPUs, and the rest for those of this machine;
-DCMAKE_CUDA_ARCHITECTURES=all, or a list like '80;90', changes that.
END
}

build_folder=${PETREL_BUILD:-build}
build_packages="build-essential cmake ninja-build pkg-config libconfig-dev libdeflate-dev
    libhdf5-dev libjansson-dev liblzf-dev libnifti2-dev libopenmpi-dev libpng-dev libxxhash-dev
    openmpi-bin zlib1g-dev"
test_packages="libcmocka-dev python3-h5py python3-nibabel python3-pil python3-pytest python3-scipy"

in_conda_environment() {
    [ -n "${CONDA_PREFIX:-}" ] && [ -e "$CONDA_PREFIX/include/libconfig.h" ]
}

install_packages() {
    if in_conda_environment || ! command -v apt-get >/dev/null; then
        return
    fi
    missing=
    for package in $1; do
        dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' ||
            missing="$missing $package"
    done
    [ -n "$missing" ] || return 0

    echo "Installing$missing"
    sudo=
    [ "$(id -u)" -eq 0 ] || sudo=sudo
    # A mirror that is down need not matter, so only the installation decides.
    $sudo apt-get update || true
    # shellcheck disable=SC2086
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $missing ||
        echo "Could not install them; trying without. Without root, see environment.yml." >&2
}

build() {
    # Or CMake pairs the system's HDF5 headers with conda's library.
    ! in_conda_environment || export CMAKE_PREFIX_PATH="$CONDA_PREFIX"
    # A folder that is configured already keeps its generator and its GPUs.
    CMAKE_GENERATOR=Ninja CUDAARCHS=${CUDAARCHS:-native} cmake -S . -B "$build_folder" "$@"
    cmake --build "$build_folder" --parallel "$(nproc)"
}

build_program() {
    install_packages "$build_packages"
    [ -e "$build_folder/CMakeCache.txt" ] || set -- -DBUILD_TESTING=OFF "$@"
    build "$@"
}

run_tests() {
    install_packages "$build_packages $test_packages"
    build -DBUILD_TESTING=ON "$@"
    ctest --test-dir "$build_folder" --output-on-failure --parallel "$(nproc)"
}

run_gpu_tests() {
    export PETREL_REQUIRE_GPU=1 PETREL_DEVICE=cuda
    run_tests -DPETREL_CUDA=REQUIRED "$@"
    if ! command -v compute-sanitizer >/dev/null; then
        echo "compute-sanitizer is not on the PATH, so the kernels' use of memory is unchecked." >&2
        return
    fi
    basename -s .c tests/backend/test_*.c | xargs -P "$(nproc)" -I NAME \
        compute-sanitizer --error-exitcode 1 "$build_folder/tests/NAME" cuda
}

make_packages() {
    build_folder=${PETREL_BUILD:-build-package}
    install_packages "dpkg-dev file"
    build_program --no-warn-unused-cli -DPETREL_MPI=OFF -DCMAKE_CUDA_ARCHITECTURES="${CUDAARCHS:-all}" "$@"
    (cd "$build_folder" && cpack)
}

make_wheel() {
    build_folder=${PETREL_BUILD:-build-wheel}
    install_packages "$build_packages python3-venv"
    python3 -m venv "$build_folder/tools"
    PATH=$(realpath "$build_folder/tools/bin"):$PATH
    pip install --quiet --disable-pip-version-check auditwheel build patchelf
    rm -rf "$build_folder/bare" "$build_folder/dist"
    CUDAARCHS=${CUDAARCHS:-all} CMAKE_ARGS="-DPETREL_WHEEL_NOTICES=ON $*" \
        python -m build --wheel --outdir "$build_folder/bare" -C build-dir="$build_folder"
    auditwheel repair --wheel-dir "$build_folder/dist" "$build_folder"/bare/*.whl
}

run_demo() {
    build_program
    petrel=$build_folder/petrel
    mkdir -p demo
    "$petrel" simulate data/examples/demo.cfg -o demo/scan.h5
    "$petrel" recon data/examples/demo.cfg --events demo/scan.h5 -o demo/image.h5
    "$petrel" export demo/image.h5 demo/image.png
    "$petrel" validate demo/image.h5 --phantom nema-iq --truth demo/scan.activity.h5 \
        --limits data/examples/limits.cfg --report demo/report.html
    echo
    echo "The picture is $PWD/demo/image.png"
    echo "The report is $PWD/demo/report.html; open it in a browser"
}

action=${1:-}
[ $# -eq 0 ] || shift
case $action in
build) build_program "$@" ;;
test) run_tests "$@" ;;
test-gpu) run_gpu_tests "$@" ;;
demo) run_demo ;;
package) make_packages "$@" ;;
wheel) make_wheel "$@" ;;
install) install_packages "${*:-$build_packages}" ;;
-h | --help) usage ;;
*) usage >&2 && exit 64 ;;
esac
