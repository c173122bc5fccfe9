; Tests: JUnit 3 to 5 and TestNG

([(annotation name: (_) @test) (marker_annotation name: (_) @test)]
  (#match? @test "\\b(Test|ParameterizedTest|RepeatedTest|TestFactory|TestTemplate|Theory|Property|ArchTest)$"))
((class_declaration superclass: (_) @_base body: (class_body (method_declaration (modifiers "public") name: (_) @test)))
  (#match? @_base "TestCase$")
  (#match? @test "^test"))
((class_declaration (modifiers) @_marks body: (class_body (method_declaration (modifiers) @_plain name: (_) @test)))
  (#match? @_marks "@Test\\b")
  (#match? @_plain "^public"))
([(annotation name: (_) @setup) (marker_annotation name: (_) @setup)]
  (#match? @setup "\\b(Before|After)(Each|All|Class|Method|Test)?$"))
((method_declaration name: (_) @setup) (#match? @setup "^setUp(Class|BeforeClass)?$"))
((annotation (annotation_argument_list (element_value_pair) @throws)) (#match? @throws "^expected(Exceptions)?\\s*="))

((annotation name: (_) @_name arguments: (_ [(string_literal) @provider (_ (string_literal) @provider)]))
  (#match? @_name "(Method|Field)Source$"))
((method_declaration (modifiers (marker_annotation name: (_) @_name)) name: (_) @provider) (#eq? @_name "MethodSource"))
((element_value_pair key: (_) @_key value: (_) @provider) (#eq? @_key "dataProvider") (#set! extract "[^\"]+"))
((annotation name: (_) @_name arguments: (_ (element_value_pair value: (string_literal) @alias)))
  (#eq? @_name "DataProvider")
  (#set! extract "[^\"]+"))
((annotation name: (_) @_name arguments: (_ [
  (element_value_array_initializer) @table
  (element_value_pair value: (element_value_array_initializer) @table)
  (element_value_pair value: (string_literal (multiline_string_fragment)) @table)]))
  (#match? @_name "(Value|Csv|Enum)Source$"))
((annotation name: (_) @_name arguments: (_ [(_literal) @row (element_value_pair value: (_literal) @row)]))
  (#match? @_name "(Value|Csv)Source$")
  (#not-match? @row "^\"\"\""))
([(annotation) (marker_annotation)] @row (#match? @row "^@(CsvFile|Null|Empty|NullAndEmpty|Arguments|Enum(?![^{]*\\{))Source"))
((annotation name: (_) @_name arguments: (_ [(string_literal) @custom (_ (string_literal) @custom) (_ (_ (string_literal) @custom))]))
  (#match? @_name "CsvSource$"))
((method_declaration type: (_) @_type name: (_) @supplier) (#match? @_type "Arguments|Object ?\\["))
((method_declaration name: (_) @supplier) (#match? @supplier "(?i)provide|source|data|cases|arguments|parameters"))

([(annotation name: (_) @skip) (marker_annotation name: (_) @skip)] (#match? @skip "\\b(Disabled|Ignored?)$"))
([(annotation) (marker_annotation)] @skip.if
  (#match? @skip.if "^@[\\w.]*\\b((Dis|En)abled\\w|IfProfileValue|(Tag|Category)\\b.*(?i:skip|ignore|disable|flaky|broken|quarantine|manual|wip\\b))"))
((element_value_pair) @skip.if (#match? @skip.if "^enabled\\s*=\\s*+(?!true)"))
(method_declaration (modifiers ["private" "static"] @skip))
(class_declaration (modifiers ["private" "abstract"] @skip))
((class_body (class_declaration name: (_) @skip) @_class)
  (#not-match? @_class "(?s)^((?!\\bclass\\s).)*(Nested|static)\\b")
  (#set! read-as "not nested"))
((method_invocation name: (_) @skip) (#match? @skip "^(assume[A-Z]\\w*|assumingThat)$"))
((expression_statement (method_invocation) @skip) (#match? @skip "^((Assumptions\\.)?abort|System\\.exit)\\("))
((throw_statement) @skip (#match? @skip "^throw new (Skip|TestAborted|Assumption)"))

; Assertions: also AssertJ, Truth, Hamcrest and Mockito

(throw_statement) @fail
((method_invocation name: (_) @_name) @fail (#eq? @_name "fail"))
((method_invocation name: (_) @inline) (#any-of? @inline "assertAll" "assertSoftly"))
((assert_statement . (_) @actual) @assert @claim (#set! read-as "{actual}"))
((method_invocation name: (_) @assert) (#match? @assert "^(\\w*[aA]ssert|andExpect|expect(?!ed)|verify|should|statusCode$)"))
((method_invocation !object name: (_) @assert) (#match? @assert "^(check(?![a-z])|then)"))
((method_invocation object: (identifier) @assert) (#match? @assert "Assert"))

((method_invocation name: (_) @_name arguments: (argument_list (_) @actual . (method_invocation name: (_) @key arguments: (_) @arguments) .)) @claim
  (#eq? @_name "assertThat")
  (#not-match? @arguments "^\\([a-z]\\w*\\(")
  (#set! "is equalTo" "{actual} == {0}"))
((method_invocation
  object: [
    (method_invocation name: (_) @_name arguments: (_) @actual)
    (method_invocation object: (method_invocation name: (_) @_name arguments: (_) @actual) name: (_) @_label)]
  name: (_) @key
  arguments: (_) @arguments) @claim
  (#any-of? @_name "assertThat" "that")
  (#any-of? @_label "as" "describedAs" "withFailMessage")
  (#set! isEqualTo "{actual} == {0}")
  (#set! isNotEqualTo "{actual} != {0}")
  (#set! isTrue "{actual}")
  (#set! isFalse "! {actual}")
  (#set! isNull "{actual} == null")
  (#set! isNotNull "{actual} != null")
  (#set! isEmpty "{actual} . isEmpty ( )")
  (#set! "isSameAs isSameInstanceAs" "{actual} === {0}")
  (#set! hasSize "{actual} . size ( ) == {0}"))
((method_invocation object: (method_invocation name: (_) @key) arguments: (_) @actual) @spell
  (#set! assertWithMessage "assertThat {actual}"))
((method_invocation object: (_) @actual name: (_) @key) @spell (#set! "as describedAs withFailMessage" "{actual}"))
((method_invocation name: (_) @key arguments: (_) @arguments) @claim
  (#set! message-first "true")
  (#set! assertEquals "{1} == {0}")
  (#set! assertNotEquals "{1} != {0}")
  (#set! assertTrue "{0}")
  (#set! assertFalse "! {0}")
  (#set! assertNull "{0} == null")
  (#set! assertNotNull "{0} != null")
  (#set! assertSame "{1} === {0}")
  (#set! assertArrayEquals "{1} <equal> {0}")
  (#set! assertThrows "raises ( {0} , {1} )"))
((class_literal . (_) @actual) @spell (#set! read-as "{actual}"))
(object_creation_expression type: (generic_type (type_arguments) @ignore) arguments: (_) .)

; The language

(import_declaration (scoped_identifier scope: (_) @source name: (_) @import))
((method_invocation object: (_) @rows name: (_) @_method arguments: (argument_list . (lambda_expression) @body)) @loop
  (#eq? @_method "forEach"))
[(block) (expression_statement) (labeled_statement) (synchronized_statement) (resource_specification)] @block
[(class_body) (interface_body) (enum_body) (enum_body_declarations) (constructor_body) (static_initializer)] @block
[(local_variable_declaration) (field_declaration)] @declarations
(package_declaration) @nothing
[(method_declaration) (constructor_declaration)] @function
[(class_declaration) (interface_declaration) (record_declaration) (enum_declaration)] @class
(lambda_expression) @lambda
[(variable_declarator) (assignment_expression) (resource)] @bind
[(if_statement) (while_statement) (do_statement)] @if
[(for_statement) (enhanced_for_statement)] @loop
[(try_statement) (try_with_resources_statement)] @try
(catch_clause) @catch
(finally_clause) @finally
(switch_expression) @switch
[(switch_block_statement_group) (switch_rule)] @case
[(return_statement) (continue_statement) (break_statement)] @exit
(return_statement (_) @result)
