variable "replicas" {
  type = number
}

# Built in, so that the example needs no provider and no account.
resource "terraform_data" "service" {
  input = { replicas = var.replicas }
}

output "replicas" {
  value = terraform_data.service.output.replicas
}
