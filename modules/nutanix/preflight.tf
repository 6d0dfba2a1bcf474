# Whatever is made on the cluster waits for this.
resource "terraform_data" "preflight" {}
