package gateway

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/versity/versitygw/auth"
	"github.com/versity/versitygw/s3err"

	"hcilab/internal/record"
	"hcilab/internal/store"
)

// accounts is the fleets' keys. They are read for each request, so a grant or its end needs no word to the server.
type accounts struct{ auth.IAMServiceSingle }

func (accounts) GetUserAccount(access string) (auth.Account, error) {
	key, err := folder.Key(access)
	if errors.Is(err, store.ErrNotFound) {
		err = auth.ErrNoSuchUser
	}
	return auth.Account{Access: access, Secret: key.Secret, Role: auth.RoleUser}, err
}

// GetBucketPolicy gives all that the fleets may do. The operator's key is not bound by it.
func (files) GetBucketPolicy(_ context.Context, bucket string) ([]byte, error) {
	type object = map[string]any
	var statements []object
	for _, access := range folder.Keys() {
		key, err := folder.Key(access)
		if err != nil || len(key.RunIDs) == 0 {
			continue // it has just been revoked
		}
		arn := auth.ResourceArnPrefix + bucket
		var prefixes, runs []string
		for _, id := range key.RunIDs {
			prefixes, runs = append(prefixes, record.RunFolder(id)+"*"), append(runs, arn+"/"+record.RunFolder(id)+"*")
		}
		for _, rule := range []object{
			{"Action": []auth.Action{auth.GetObjectAction, auth.PutObjectAction}, "Resource": runs},
			{"Action": auth.GetObjectAction, "Resource": arn + "/" + record.NextRunKey(key.FleetID)},
			{"Action": auth.ListBucketAction, "Resource": arn, "Condition": object{"StringLike": object{"s3:prefix": prefixes}}},
		} {
			rule["Effect"], rule["Principal"] = "Allow", []string{access}
			statements = append(statements, rule)
		}
	}
	if statements == nil {
		return nil, s3err.GetAPIError(s3err.ErrNoSuchBucketPolicy)
	}
	return json.Marshal(object{"Version": "2012-10-17", "Statement": statements})
}
