# shellcheck shell=bash disable=SC2154 # common.sh sets repo
# What the scripts that take a blueprint or a platform share.

# find_blueprint NAME prints the folder of a catalogue name or of a path.
find_blueprint() {
  local folder names
  for folder in "$repo/blueprints/$1" "$1"; do
    if [[ -f $folder/blueprint.yaml ]]; then
      realpath -- "$folder"
      return
    fi
  done
  names=$(cd "$repo/blueprints" && dirname -- */blueprint.yaml | paste -sd' ')
  refuse "there is no blueprint \"$1\". Give a folder that holds blueprint.yaml, or one of: $names"
}

check_platform() {
  [[ $1 != */* && -f $repo/environments/$1/main.tf ]] ||
    refuse "there is no platform \"$1\". Give one of: $(cd "$repo/environments" && dirname -- */main.tf | paste -sd' ')"
}
