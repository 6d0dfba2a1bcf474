# shellcheck shell=bash disable=SC2154 # common.sh sets repo
# Builds what a run needs. A kit has it all.

build_hcilab() {
  ! in_kit || return 0
  [[ -e $repo/bin/hcilab ]] || say "building bin/hcilab (about 1 minute the first time)"
  CGO_ENABLED=0 "$repo/scripts/with-tools" go -C "$repo" build -trimpath -buildvcs=false -o bin/hcilab ./cmd/hcilab
}

# image_for PLATFORM prints the path of the image in that platform's format. The default image is
# kept up to date. One that was built with options stays as it is, since they are not known here.
image_for() {
  local image=$repo/images/hcilab.qcow2 flags=()
  [[ $1 != vsphere ]] || image=$repo/images/hcilab.ova flags=(--ova)
  if in_kit; then
    [[ -e $image ]] || refuse "this kit has no ${image##*/}. Make one with $1 among its PLATFORMS"
  else
    "$repo/scripts/install-system" run
    if jq --exit-status '(.features | length) > 0 or .base != "debian-13"' "$repo/images/manifest.json" &>/dev/null; then
      [[ -e $image ]] || refuse "the image in images/ was built with options, and has no OVA. Run scripts/build-image with them again, and --ova"
      say "using the image in images/, which was built with options. Build it again after an update of hcilab"
    else
      "$repo/scripts/build-image" "${flags[@]}" >/dev/null
    fi
  fi
  echo "$image"
}
