package fix

// Tag is the number of a field.
type Tag int

// The tags that Sluice reads or writes, under their names in the FIX specification.
const (
	Account                Tag = 1
	AvgPx                  Tag = 6
	BeginSeqNo             Tag = 7
	BeginString            Tag = 8
	BodyLength             Tag = 9
	CheckSum               Tag = 10
	ClOrdID                Tag = 11
	CumQty                 Tag = 14
	EndSeqNo               Tag = 16
	ExecID                 Tag = 17
	ExecRefID              Tag = 19
	ExecTransType          Tag = 20
	HandlInst              Tag = 21
	LastPx                 Tag = 31
	LastQty                Tag = 32
	MsgSeqNum              Tag = 34
	MsgType                Tag = 35
	NewSeqNo               Tag = 36
	OrderID                Tag = 37
	OrderQty               Tag = 38
	OrdStatus              Tag = 39
	OrdType                Tag = 40
	OrigClOrdID            Tag = 41
	PossDupFlag            Tag = 43
	Price                  Tag = 44
	RefSeqNum              Tag = 45
	SecurityID             Tag = 48
	SenderCompID           Tag = 49
	SenderSubID            Tag = 50
	SendingTime            Tag = 52
	Side                   Tag = 54
	Symbol                 Tag = 55
	TargetCompID           Tag = 56
	TargetSubID            Tag = 57
	Text                   Tag = 58
	TimeInForce            Tag = 59
	TransactTime           Tag = 60
	ListID                 Tag = 66
	NoOrders               Tag = 73
	RawDataLength          Tag = 95
	RawData                Tag = 96
	PossResend             Tag = 97
	EncryptMethod          Tag = 98
	StopPx                 Tag = 99
	CxlRejReason           Tag = 102
	OrdRejReason           Tag = 103
	HeartBtInt             Tag = 108
	TestReqID              Tag = 112
	OrigSendingTime        Tag = 122
	GapFillFlag            Tag = 123
	ResetSeqNumFlag        Tag = 141
	Headline               Tag = 148
	ExecType               Tag = 150
	LeavesQty              Tag = 151
	CashOrderQty           Tag = 152
	ContractMultiplier     Tag = 231
	EncodedText            Tag = 355
	RefTagID               Tag = 371
	RefMsgType             Tag = 372
	SessionRejectReason    Tag = 373
	BusinessRejectRefID    Tag = 379
	MassStatusReqID        Tag = 584
	MassStatusReqType      Tag = 585
	TotNumReports          Tag = 911
	LastRptRequested       Tag = 912
	BusinessRejectReason   Tag = 380
	CxlRejResponseTo       Tag = 434
	MultiLegReportingType  Tag = 442
	MassCancelRequestType  Tag = 530
	MassCancelResponse     Tag = 531
	MassCancelRejectReason Tag = 532
	Username               Tag = 553
	Password               Tag = 554
	NextExpectedMsgSeqNum  Tag = 789
	NewPassword            Tag = 925
	DefaultApplVerID       Tag = 1137
	SessionStatus          Tag = 1409
	ThrottleInst           Tag = 1685
)

// Type is a value of MsgType(35).
type Type string

// The message types that Sluice tells apart.
const (
	Heartbeat              Type = "0"
	TestRequest            Type = "1"
	ResendRequest          Type = "2"
	Reject                 Type = "3"
	SequenceReset          Type = "4"
	Logout                 Type = "5"
	ExecutionReport        Type = "8"
	OrderCancelReject      Type = "9"
	Logon                  Type = "A"
	News                   Type = "B"
	NewOrderSingle         Type = "D"
	NewOrderList           Type = "E"
	OrderCancelRequest     Type = "F"
	OrderReplaceRequest    Type = "G"
	OrderStatusRequest     Type = "H"
	ListCancelRequest      Type = "K"
	ListStatus             Type = "N"
	BusinessMessageReject  Type = "j"
	OrderMassCancelRequest Type = "q"
	OrderMassCancelReport  Type = "r"
	NewOrderMultileg       Type = "AB"
	MultilegReplaceRequest Type = "AC"
	OrderMassStatusRequest Type = "AF"
	OrderMassActionRequest Type = "CA"
)

// IsSession reports whether t belongs to the session protocol rather than to the application.
func (t Type) IsSession() bool {
	return len(t) == 1 && (t[0] >= '0' && t[0] <= '5' || t[0] == 'A')
}

// Version is a value of BeginString(8).
type Version string

// The versions that Sluice speaks.
const (
	FIX42  Version = "FIX.4.2"
	FIX44  Version = "FIX.4.4"
	FIXT11 Version = "FIXT.1.1"
)

// trait is a set of facts about a tag, kept in a table because the parser asks for every field.
type trait uint8

const (
	hopByHop trait = 1 << iota // header or trailer field that each session writes afresh
	routing                    // header field that travels with the message
	trailer
	dataLength // gives the length of the next field, which may hold SOH
	secret
	freeText

	header = hopByHop | routing
)

const tableSize = 1700

var traits = func() (table [tableSize]trait) {
	for t, tags := range map[trait][]Tag{
		hopByHop: {8, 9, 10, 34, 35, 43, 49, 52, 56, 89, 90, 91, 93, 97, 122, 369, 627, 628, 629, 630},
		routing:  {50, 57, 115, 116, 128, 129, 142, 143, 144, 145, 212, 213, 347, 370, 1128, 1129, 1156},
		trailer:  {10, 89, 93},
		dataLength: {
			90, 93, 95, 212, 348, 350, 352, 354, 356, 358, 360, 362, 364, 445, 618, 621,
			1184, 1277, 1280, 1282, 1397, 1401, 1403, 1468,
		},
		secret:   {89, 91, 96, 554, 925, 1402, 1404},
		freeText: {58, 147, 148, 355, 357, 359, 927, 1328, 1665},
	} {
		for _, tag := range tags {
			table[tag] |= t
		}
	}
	return table
}()

func (t Tag) traits() trait {
	if uint(t) < tableSize {
		return traits[t]
	}
	return 0
}

func (t Tag) has(want trait) bool { return t.traits()&want != 0 }

// IsHeader reports whether t belongs to the standard header or trailer.
func (t Tag) IsHeader() bool { return t.has(header) }

// IsRouting reports whether t is a header field that a gateway carries over to the next session.
func (t Tag) IsRouting() bool { return t.has(routing) }

// IsSecret reports whether t holds a password or a signature.
func (t Tag) IsSecret() bool { return t.has(secret) }

// IsText reports whether t holds free text, meant for people.
func (t Tag) IsText() bool { return t.has(freeText) }

// data returns the tag whose length t gives.
func (t Tag) data() Tag {
	const signatureLength, signature = 93, 89
	if t == signatureLength {
		return signature
	}
	return t + 1
}
