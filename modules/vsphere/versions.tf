terraform {
  required_version = ">= 1.9"

  required_providers {
    local = {
      source  = "hashicorp/local"
      version = ">= 2.6"
    }
    vsphere = {
      source  = "vmware/vsphere"
      version = ">= 2.16.1"
    }
  }
}
