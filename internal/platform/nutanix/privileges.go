package nutanix

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"hcilab/internal/action"
	"hcilab/internal/checkup"
)

// Privileges have the names of Prism's operations, which the OpenAPI files give as x-permissions.

const iamPath = "iam/v4.0/"

// privileges makes each read that a run will make. A change cannot be tried, so those are looked up in the user's roles.
func (i inspection) privileges(ctx context.Context, n *checkup.Notes) error {
	const one = "?$limit=1"
	moves, now := i.Does(action.VMMigrate, action.NodeEnterMaintenance), time.Now()
	recent := window{from: now.Add(-sampling), to: now, ahead: time.Duration(i.api.ahead.Load())}
	tried := 0
	for _, read := range []struct {
		privilege, path string
		made, vital     bool
	}{
		{"View_Host", hostsPath + one, true, true},
		{"View_Existing_Virtual_Machine", vmsPath + one, true, true},
		{"View_Storage_Container", containersPath + one, true, true},
		{"View_Image", imagesPath + one, true, true},
		{"View_Task", tasksPath + one + "&$filter=" + url.PathEscape("status eq Prism.Config.TaskStatus'RUNNING'"), i.Does(action.NodeEnterMaintenance), true},
		{"View_Category", categoriesPath + one, len(i.Pinned) > 0, true},
		{"View_VM_Host_Affinity_Policy", pinsPath + one, len(i.Pinned) > 0, true},
		{"View_Recovery_Point", recoveryPointsPath + one, i.Does(action.VMSnapshot), true},
		{"View_Host_Stats", i.hostStatsPath(i.Plan.VMs()[0].Node) + recent.query("hypervisorCpuUsagePpm"), true, false},
	} {
		if !read.made {
			continue
		}
		tried++
		if err := i.api.call(ctx, http.MethodGet, read.path, nil, nil); statusOf(err) == http.StatusForbidden {
			n.Add(checkup.FailedIf(read.vital), "the user lacks "+read.privilege, "Add that to the user's role.")
		} else if err != nil {
			return err
		}
	}

	var needed []string
	need := func(when bool, names ...string) {
		if when {
			needed = append(needed, names...)
		}
	}
	need(true, "Create_New_Virtual_Machine", "Power_On_Virtual_Machine", "Delete_Existing_Virtual_Machine")
	need(len(i.Pinned) > 0 || i.Apart, "Create_Category", "Delete_Category")
	need(len(i.Pinned) > 0, "Create_VM_Host_Affinity_Policy", "Delete_VM_Host_Affinity_Policy")
	need(i.Apart, "Create_VM_Anti_Affinity_Policy", "Delete_VM_Anti_Affinity_Policy")
	need(len(i.Untagged) > 0, "Update_Host")
	need(i.Image.Source != "", "Create_Image", "Delete_Image")
	need(i.Does(action.VMPowerOff), "Power_Off_Virtual_Machine")
	need(moves || i.Unpinned(), "Migrate_Virtual_Machine_To_Host")
	need(moves && len(i.Pinned) > 0, "Associate_Virtual_Machine_Categories", "Disassociate_Virtual_Machine_Categories")
	need(i.Does(action.VMSnapshot), "Create_Recovery_Point", "Delete_Recovery_Point")
	need(i.Does(action.NodeEnterMaintenance), "Enter_Cluster_Host_Maintenance", "Exit_Cluster_Host_Maintenance")

	granted, err := i.api.granted(ctx, needed)
	if err != nil {
		n.Add(checkup.Unknown, fmt.Sprintf("the user's roles cannot be read (%v)", err), "See in Prism's console that they have "+strings.Join(needed, ", ")+".")
		return nil
	}
	for _, name := range needed {
		// Only a warning, since a group or an older operation may grant the same.
		if has, listed := granted[name]; !listed {
			n.Add(checkup.Unknown, "Prism Central lists no operation "+name, "See in Prism's console that the user may do that.")
		} else if !has {
			n.Add(checkup.Warning, "no role of the user's own has "+name, "Add that to the user's role, unless a group gives it.")
		}
	}
	n.Well("%d reads work, and the user's roles have the %d operations that change something", tried, len(needed))
	return nil
}

// granted says, of those operations that Prism has, whether a policy that names the user has a role with each.
func (c *Client) granted(ctx context.Context, names []string) (map[string]bool, error) {
	if c.config.APIKey != "" {
		return nil, errors.New("an API key does not tell whose it is")
	}
	users, err := List[struct{ ExtID string }](ctx, c, iamPath+"authn/users", Where("username", c.config.Username))
	if refused := statusOf(err); refused != 0 {
		return nil, fmt.Errorf("the list of users answers %d", refused)
	} else if err != nil {
		return nil, err
	} else if len(users) != 1 {
		return nil, fmt.Errorf("%d users have that name", len(users))
	}
	type identity struct {
		IdentityFilter struct {
			User struct{ UUID struct{ AnyOf []string } }
		}
	}
	policies, err := List[struct {
		Role       string
		Identities []identity
	}](ctx, c, iamPath+"authz/authorization-policies", nil)
	if err != nil {
		return nil, err
	}
	var held []string
	for _, policy := range policies {
		if slices.ContainsFunc(policy.Identities, func(i identity) bool { return slices.Contains(i.IdentityFilter.User.UUID.AnyOf, users[0].ExtID) }) {
			role, _, err := get[struct{ Operations []string }](ctx, c, iamPath+"authz/roles/"+policy.Role)
			if err != nil {
				return nil, err
			}
			held = append(held, role.Operations...)
		}
	}
	if len(held) == 0 {
		return nil, errors.New("no policy names the user, whose roles then come from groups")
	}
	granted := map[string]bool{}
	for _, name := range names {
		operations, err := List[struct{ ExtID string }](ctx, c, iamPath+"authz/operations", Where("displayName", name))
		if err != nil {
			return nil, err
		}
		for _, operation := range operations {
			granted[name] = granted[name] || slices.Contains(held, operation.ExtID)
		}
	}
	return granted, nil
}
