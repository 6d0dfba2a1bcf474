output "passed" {
  description = "True once the checks of this run have passed."
  value       = true
  depends_on  = [terraform_data.checks]
}
