package core_test

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/quickfixgo/quickfix"
	"github.com/quickfixgo/quickfix/datadictionary"

	"github.com/sluice/sluice/fix"
)

var dictionaryVersions = []fix.Version{fix.FIX44, fix.FIX42, fix.FIXT11}

// stockDictionaries reads the dictionaries that come with the engine.
var stockDictionaries = sync.OnceValues(func() (map[string]*datadictionary.DataDictionary, error) {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/quickfixgo/quickfix").Output()
	all := map[string]*datadictionary.DataDictionary{}
	for _, name := range []string{"FIX42", "FIX44", "FIXT11", "FIX50SP2"} {
		if err == nil {
			all[name], err = datadictionary.Parse(filepath.Join(strings.TrimSpace(string(dir)), "spec", name+".xml"))
		}
	}
	return all, err
})

// dictionaryFault returns what the stock dictionary of a version finds wrong with a bare message.
func dictionaryFault(version fix.Version, bare []byte) error {
	dictionaries, err := stockDictionaries()
	if err != nil {
		return err
	}
	var transport *datadictionary.DataDictionary
	app := dictionaries[strings.ReplaceAll(string(version), ".", "")]
	if version == fix.FIXT11 {
		transport, app = app, dictionaries["FIX50SP2"]
	}
	header := fix.Pipes("|49=A|56=B|34=1|52=20270104-09:00:00")
	frame := fix.Builder(nil).Frame(version, bytes.Replace(bare, []byte{fix.SOH}, header, 1))
	m := quickfix.NewMessage()
	if err := quickfix.ParseMessageWithDataDictionary(m, bytes.NewBuffer(frame), transport, app); err != nil {
		return err
	}
	strict := quickfix.ValidatorSettings{CheckFieldsOutOfOrder: true, RejectInvalidMessage: true, CheckUserDefinedFields: true}
	if reject := quickfix.NewValidator(strict, app, transport).Validate(m); reject != nil {
		return fmt.Errorf("%s: %s: tag %d: %w", version, withPipes(bare), *reject.RefTagID(), reject)
	}
	return nil
}

func withPipes(bare []byte) string {
	return strings.TrimSuffix(strings.ReplaceAll(string(bare), string(fix.SOH), "|"), "|")
}

func TestDictionariesFindFaults(t *testing.T) {
	const valid = "35=9|37=NONE|11=b|41=a|39=0|434=1|102=1"
	for _, version := range dictionaryVersions {
		if err := dictionaryFault(version, fix.Pipes(valid)); err != nil {
			t.Error(err)
		}
		for _, faulty := range []string{valid + "|44=1", strings.Replace(valid, "|434=1", "", 1), strings.Replace(valid, "39=0", "39=Z", 1)} {
			if dictionaryFault(version, fix.Pipes(faulty)) == nil {
				t.Errorf("%s passes as %s", faulty, version)
			}
		}
	}
}
