# shellcheck shell=bash disable=SC2154 # common.sh sets repo
# Installs the pinned tools and writes Terraform's CLI configuration.

go_package=go-nocgo=1.26.3

conda_client() {
  local client
  for client in micromamba mamba conda; do
    command -v "$client" && return
  done
  client=$HCILAB_TOOLS/micromamba
  [[ -x $client ]] || "$repo/scripts/install-micromamba" "$client" || return
  echo "$client"
}

# conda_create PREFIX PACKAGE...
conda_create() {
  local prefix=$1 client
  shift
  client=$(conda_client) || exit
  rm -rf "$prefix"
  MAMBA_ROOT_PREFIX=$HCILAB_CACHE/conda CONDA_PKGS_DIRS=$HCILAB_CACHE/conda/pkgs \
    MAMBA_REGISTER_ENVS=false CONDA_REGISTER_ENVS=false \
    logged "$HCILAB_TOOLS/install.log" \
    "$client" create --yes --prefix "$prefix" --override-channels --channel conda-forge "$@" </dev/null
}

# registry_of ENGINE prints the host under which that engine looks for providers in a mirror.
registry_of() (
  folder=$(mktemp -d)
  trap 'rm -rf "$folder"' EXIT
  echo 'provider "random" {}' >"$folder/main.tf"
  TF_CLI_CONFIG_FILE=/dev/null "$HCILAB_TOOLS/bin/$1" -chdir="$folder" providers -no-color |
    sed -n 's|.*provider\[\([^/]*\)/.*|\1|p' | grep .
)

# programs LIST prints the lines of a list like tools.txt that name a program. The others are providers.
programs() { entries "$1" | awk 'NF == 3'; }

tools_are_current() {
  [[ -e $HCILAB_TOOLS/installed && $(programs "$repo/scripts/lib/tools.txt") == "$(programs "$HCILAB_TOOLS/installed")" ]]
}

install_tools() (
  lock "$HCILAB_TOOLS/lock" "installing the tools"
  tools_are_current && exit
  say "installing Terraform, OpenTofu, Packer, SeaweedFS and the linters into $HCILAB_TOOLS (about 1 minute, once)"
  rm -rf "${HCILAB_TOOLS:?}"/{installed,bin,mirror,terraformrc.d}
  mkdir -p "$HCILAB_TOOLS/bin"
  packages=()
  while read -r package version program; do
    packages+=("$package==$version")
    ln -s "../conda/bin/$program" "$HCILAB_TOOLS/bin/$program"
  done < <(programs "$repo/scripts/lib/tools.txt")
  conda_create "$HCILAB_TOOLS/conda" "${packages[@]}"

  for engine in terraform tofu; do
    host=$(registry_of "$engine") || die "$engine was installed but does not run"
    mkdir -p "$HCILAB_TOOLS/mirror/$host"
  done
  cp "$repo/scripts/lib/tools.txt" "$HCILAB_TOOLS/installed"
)

# missing_providers prints the pinned providers that either engine's mirror lacks.
missing_providers() {
  local package version program host
  while read -r package version program; do
    for host in "$HCILAB_TOOLS"/mirror/*; do
      [[ $program || -d $host/hashicorp/${package#terraform-provider-}/$version ]] || echo "$package==$version"
    done
  done < <(entries "$repo/scripts/lib/tools.txt") | uniq
}

# install_providers only adds to the mirror, so that a root's lock file still finds what it names.
install_providers() (
  lock "$HCILAB_TOOLS/lock" "installing the tools"
  mapfile -t packages < <(missing_providers)
  [[ ${#packages[@]} -gt 0 ]] || exit 0
  say "installing the providers ${packages[*]#terraform-provider-} into $HCILAB_TOOLS"
  conda_create "$HCILAB_TOOLS/providers" "${packages[@]}"
  for host in "$HCILAB_TOOLS"/mirror/*; do
    cp -alf "$HCILAB_TOOLS"/providers/plugins/*/hashicorp "$host/"
  done
)

# go_is_recent succeeds if the Go on PATH can build this module without fetching a toolchain.
go_is_recent() {
  local needed found
  have go || return
  needed=$(sed -n 's/^go //p' "$repo/go.mod")
  found=$(GOTOOLCHAIN=local go -C / env GOVERSION 2>/dev/null) || return
  printf '%s\n' "$needed" "${found#go}" | sort --version-sort --check=quiet
}

install_go() (
  lock "$HCILAB_TOOLS/lock" "installing the tools"
  [[ -e $HCILAB_TOOLS/go/$go_package ]] && exit
  say "this machine has no recent Go; installing one into $HCILAB_TOOLS (about 30 seconds, once)"
  conda_create "$HCILAB_TOOLS/go" "$go_package"
  touch "$HCILAB_TOOLS/go/$go_package"
)

# mirrored MIRROR SOURCE prints the folder in which MIRROR holds the pinned
# version of a provider, unpacked or as a zip.
mirrored() {
  local version folder
  version=$(sed -n "\\|\"$2\"|{n;s/.*\"\\(.*\\)\".*/\\1/p}" "$repo/versions.tf")
  for folder in "$1"/*/"$2"; do
    if [[ -d $folder/$version ]] || compgen -G "$folder/*_${version}_*.zip" >/dev/null; then
      echo "$folder"
      return
    fi
  done
  return 1
}

# terraform_config prints the path of a CLI configuration that suits what the
# user's own mirror holds now. Each state of that mirror gets its own file, so
# that commands running side by side never see one change.
terraform_config() (
  own=${HOME:-}/.terraform.d/plugins
  [[ -d $own ]] || own=
  declare -A found=()
  remote=
  for source in nutanix/nutanix vmware/vsphere; do
    if [[ $own ]] && folder=$(mirrored "$own" "$source"); then
      found[$source]=$folder
    else
      remote+="${remote:+, }\"$source\""
    fi
  done

  config=$HCILAB_TOOLS/terraformrc.d/$({
    echo "$HCILAB_TOOLS $own $remote"
    [[ ${#found[@]} == 0 ]] || find "${found[@]}"
  } | digest)
  echo "$config/terraformrc"
  [[ -e $config/terraformrc ]] && exit
  lock "$HCILAB_TOOLS/lock" "installing the tools"
  [[ -e $config/terraformrc ]] && exit

  # Each engine looks under its own registry's name, so offer the user's copies under both.
  rm -rf "$config"
  mkdir -p "$config/mirror"
  for source in "${!found[@]}"; do
    for host in "$HCILAB_TOOLS"/mirror/*; do
      mkdir -p "$config/mirror/${host##*/}/$source"
      cp -RLs "${found[$source]}/." "$config/mirror/${host##*/}/$source"
    done
  done
  {
    echo 'disable_checkpoint = true'
    echo 'provider_installation {'
    for mirror in "$HCILAB_TOOLS/mirror" ${own:+"$own" "$config/mirror"}; do
      echo "  filesystem_mirror { path = $(hcl_string "$mirror") }"
    done
    [[ -z $remote ]] || echo "  direct { include = [$remote] }"
    echo '}'
  } >"$config/new"
  mv "$config/new" "$config/terraformrc"
)
