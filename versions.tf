# The versions that hcilab is tested with. `terraform providers mirror DIR`, run
# here, fetches all that an air-gapped lab needs.
terraform {
  required_version = ">= 1.9"

  required_providers {
    # No module uses it, but Terraform needs it to read a state that names it.
    # tflint-ignore: terraform_unused_required_providers
    cloudinit = {
      source  = "hashicorp/cloudinit"
      version = "2.4.0"
    }
    # tflint-ignore: terraform_unused_required_providers
    local = {
      source  = "hashicorp/local"
      version = "2.9.0"
    }
    # tflint-ignore: terraform_unused_required_providers
    random = {
      source  = "hashicorp/random"
      version = "3.9.0"
    }
    # tflint-ignore: terraform_unused_required_providers
    nutanix = {
      source  = "nutanix/nutanix"
      version = "2.4.2"
    }
    # tflint-ignore: terraform_unused_required_providers
    vsphere = {
      source  = "vmware/vsphere"
      version = "2.16.1"
    }
  }
}
