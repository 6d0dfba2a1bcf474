output "by_name" {
  description = "Each VM's address and prefix_length. Empty with DHCP."
  value       = local.by_name
  depends_on  = [terraform_data.range]
}
