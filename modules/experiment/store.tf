# The guests' store.json, and its checks. They are preconditions in main.tf, since
# a variable's validation would also refuse to destroy a fleet that has such a store.

locals {
  store = {
    for key, value in var.store : key => value
    if value != null && !(contains(["proxy", "session_token"], key) && value == "")
  }
  store_json = jsonencode(local.store)

  # The token services of Amazon and of Alibaba mark their keys. Other stores' cannot be told from lasting ones.
  has_token     = nonsensitive(sensitive(var.store.session_token != null && var.store.session_token != ""))
  has_token_key = nonsensitive(sensitive(can(regex("^(ASIA[A-Z0-9]{16}$|STS\\.)", var.store.access_key))))
  temporary_key_sign = (
    local.has_token ? "it has a session_token" :
    local.has_token_key ? "its access_key begins as a token service's do (ASIA or STS.)" : ""
  )

  proxy_login = "(?:(?:[\\w.~!$&'()*+,;=:-]|%[0-9A-Fa-f]{2})+@)?"
  proxy_host  = "(?:\\w[\\w.-]*|\\[[0-9A-Fa-f:.]+\\])"
  proxy_port  = try(coalesce(regex("^(?:https?|socks5h?)://${local.proxy_login}${local.proxy_host}(?::(\\d+))?/?$", var.store.proxy)[0], "80"), "0")
  proxy_is_valid = nonsensitive(sensitive(
    var.store.proxy == null || var.store.proxy == "" || (tonumber(local.proxy_port) >= 1 && tonumber(local.proxy_port) <= 65535)
  ))
}
