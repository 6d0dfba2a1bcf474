# shellcheck shell=bash disable=SC2154 # common.sh sets repo, and the script sets root, logs and vars
# Takes the Terraform root in $root from plan to destroy, with the flags in $vars and its output in $logs.

terraform() { "$repo/scripts/with-tools" terraform -chdir="$root" "$@"; }

# progress keeps hcilab's lines, and Terraform's errors without the frame around hcilab's own. It outlasts a Ctrl-C.
progress() {
  trap '' INT TERM HUP
  sed -u -n -E -e '/Suppressed by quiet/d' -e 's/^[^ ].* \(local-exec\): ?//p' \
    -e '/^Error: local-exec/,$d' -e '/^Error: /,$p' -e 's/^.*virtual_machine[^ ]*\["(.*)"\]: Creation complete.*/Made \1/p'
}

# on_exit FUNCTION runs it however the script ends. Bash does so once Terraform
# has wound down, so a destroy never meets its lock.
on_exit() {
  # shellcheck disable=SC2064 # the name is known now
  trap "$1" EXIT
  trap 'exit 130' INT
  trap 'exit 143' TERM HUP
}

init() { logged "$logs/init.log" terraform init -input=false -no-color; }

apply() {
  terraform plan -input=false -no-color -out="$logs/plan.tfplan" "${vars[@]}" >"$logs/plan.log"
  say "running terraform apply, which takes:"
  sed -n -E '/"terraform_data" "needs"/,/^ *EOT/s/^[ +]*([^-].*: ([0-9]+ VM|at least ).*)/  \1/p' "$logs/plan.log" >&2
  terraform apply -input=false -no-color "$logs/plan.tfplan" 2>&1 | (trap '' INT TERM HUP && exec tee "$logs/apply.log") | progress
}

standing() { [[ -s $root/terraform.tfstate && $(terraform state list) ]]; }

destroy() {
  trap '' INT TERM HUP
  standing || return 0
  say "destroying the fleet"
  # In a session of its own, where a second Ctrl-C cannot cut it short.
  (logged "$logs/destroy.log" setsid --wait "$repo/scripts/with-tools" terraform -chdir="$root" destroy -auto-approve -input=false -no-color "${vars[@]}") ||
    die "VMs may still be running. Try: scripts/with-tools terraform -chdir=${root@Q} destroy ${vars[*]@Q}"
}
