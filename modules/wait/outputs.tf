output "report" {
  description = "The path of the fetched report.html; null when not enabled."
  value       = one([for run in terraform_data.run : "${run.triggers_replace.results_dir}/${run.triggers_replace.run_id}/report.html"])
}
