package binance

import (
	"fmt"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/sim/internal/dialect"
)

// apiError is an ErrorCode(25016) and its Text(58), as errors.md gives them.
type apiError struct {
	code int
	text string
}

var (
	errTimeout      = &apiError{-1007, "Timeout waiting for response from backend server. Send status unknown; execution status unknown."}
	errUnknownOrder = &apiError{-1013, "Unknown order sent."} // the code of the sample in fix-api.md
	errUnsupported  = &apiError{-1020, "This operation is not supported."}
	errTooOld       = &apiError{-1021, "Timestamp for this request is outside of the recvWindow."}
	errTooEarly     = &apiError{-1021, "Timestamp for this request was 1000ms ahead of the server's time."}
	errSignature    = &apiError{-1022, "Signature for this request is not valid."}
	errCompIDInUse  = &apiError{-1033, "SenderCompId(49) is currently in use. Concurrent use of the same SenderCompId within one account is not allowed."}
	errConnections  = &apiError{-1034, "Too many concurrent connections; current limit is '10'."}
	errAttempts     = &apiError{-1034, "Too many connection attempts for account; current limit is 15 per '30 SECOND'."}
	errNoReset      = &apiError{-1175, "Continuation of sequence numbers to new session is currently unsupported. Sequence numbers must be reset for each new session."}
	errFirstSeqNum  = &apiError{-1179, "MsgSeqNum(34) contains an unexpected value. Expected: '1'."}
	errMessages     = &apiError{-1181, "Too many messages; current limit is '10000' messages per '10 SECOND'."}
	errDuplicate    = &apiError{-2010, "Duplicate order sent."}
	errWouldTake    = &apiError{-2010, "Order would immediately match and take."}
	errRestricted   = &apiError{-2011, "Order was not canceled due to cancel restrictions."}
	errAPIKey       = &apiError{-2015, "Invalid API-key, IP, or permissions for action."}
	errIncrease     = &apiError{-2038, "Order amend (quantity increase) is not supported."}
	errNoChange     = &apiError{-2038, "The requested action would change no state; rejecting."}
	errWrongClOrdID = &apiError{-2039, "Client order ID is not correct for this order ID."}
)

func errTerms(err error) *apiError { return &apiError{-1013, err.Error()} }

func (e *apiError) append(b fix.Builder) fix.Builder {
	return b.Int(errorCode, e.code).String(fix.Text, e.text)
}

// appendFault adds the fields of a Reject(3) for a malformed message.
func appendFault(b fix.Builder, f *dialect.Fault) fix.Builder {
	e := &apiError{-1102, "Field value was empty or malformed."}
	switch f.Reason {
	case dialect.BadType: // Binance has no SessionRejectReason for it
		return errUnsupported.append(b.Int(fix.SessionRejectReason, otherReason))
	case dialect.Empty: // nor for this
		return e.append(b.Int(fix.SessionRejectReason, otherReason))
	case dialect.Missing:
		e = &apiError{-1102, fmt.Sprintf("Required tag '%d' missing.", f.Tag)}
	case dialect.Undefined:
		e = &apiError{-1170, fmt.Sprintf("Tag '%d' not defined for this message type.", f.Tag)}
	case dialect.Repeated:
		e = &apiError{-1171, fmt.Sprintf("Tag '%d' appears more than once.", f.Tag)}
	case dialect.GroupOrder:
		e = &apiError{-1173, "Repeating group 'NoOrders' fields out of order."}
	case dialect.GroupCount:
		e = &apiError{-1188, "Incorrect NumInGroup count for repeating group 'NoOrders'."}
	}
	return e.append(f.Append(b))
}

// otherReason is 99 in SessionRejectReason(373) and OrdRejReason(103).
const otherReason = 99
