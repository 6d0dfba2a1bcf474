package fakeprism

import (
	"net/http"
	"slices"
	"strings"
)

// operationNames are as x-permissions in the OpenAPI files. Each has its name in lower case as its id.
var operationNames = strings.Fields(`
	Create_New_Virtual_Machine Delete_Existing_Virtual_Machine Power_On_Virtual_Machine Power_Off_Virtual_Machine Migrate_Virtual_Machine_To_Host
	Associate_Virtual_Machine_Categories Disassociate_Virtual_Machine_Categories Create_Category Delete_Category Create_Image Delete_Image Update_Host
	Create_VM_Host_Affinity_Policy Delete_VM_Host_Affinity_Policy Create_VM_Anti_Affinity_Policy Delete_VM_Anti_Affinity_Policy
	Create_Recovery_Point Delete_Recovery_Point Enter_Cluster_Host_Maintenance Exit_Cluster_Host_Maintenance`)

// Withhold takes an operation out of the user's role, and leaves it in another user's. Nothing enforces it.
func (s *Server) Withhold(operation string) { s.set(func(f *faults) { f.withheld = operation }) }

// BadLogins counts the requests with a wrong login.
func (s *Server) BadLogins() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.faults.badLogins
}

// iamRoutes tell of two users, each with a policy that gives a role.
func (s *Server) iamRoutes() map[string]handler {
	const iam = "GET /api/iam/v4.0/"
	var users, policies, listed []*object
	for _, name := range []string{"admin", Username} {
		users = append(users, &object{"extId": "user-" + name, "username": name})
		policies = append(policies, &object{"role": "role-" + name, "identities": []object{{"identityFilter": object{"user": object{"uuid": object{"anyof": []string{"user-" + name}}}}}}})
	}
	for _, name := range operationNames {
		listed = append(listed, &object{"extId": strings.ToLower(name), "displayName": name})
	}
	return map[string]handler{
		iam + "authn/users":                  func(r *http.Request) (reply, error) { return list(r, users, "username") },
		iam + "authz/authorization-policies": func(r *http.Request) (reply, error) { return list(r, policies) },
		iam + "authz/operations":             func(r *http.Request) (reply, error) { return list(r, listed, "displayName") },
		iam + "authz/roles/{id}": func(r *http.Request) (reply, error) {
			held := slices.DeleteFunc(slices.Clone(operationNames), func(name string) bool { return name == s.faults.withheld && r.PathValue("id") == "role-"+Username })
			return found(object{"operations": strings.Fields(strings.ToLower(strings.Join(held, " ")))}, ""), nil
		},
	}
}
