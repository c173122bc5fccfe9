# Loaded into every Ruby process of a gate. It waits for a test framework to be defined, and records its results.
# It loads no gem, not even json, because Bundler may want another version. `probing.py` has the protocol.
module RalphProbe
  FOLDER = File.dirname(__dir__)
  LIMIT = 8000

  def self.read(kind)
    path = File.join(FOLDER, "ruby.#{kind}")
    File.exist?(path) ? File.read(path, encoding: "UTF-8").split("\n") : []
  end

  ROOT = "#{read('root').first}/"
  ACCEPTED = read("accepted")
  FILES = read("files")
  TESTS = read("tests")
  @excused = @others = 0

  class << self
    def begin
      ENV.delete("RALPH_PROBE")
      @start = Dir.pwd # a test may change it
      append("ruby-#{Process.pid}.jsonl", "")
    end

    # Without a name, the result is that of a file which could not be loaded.
    def record(file, name, status, detail = "")
      entry = { file: relative(file), name: name, status: status, detail: detail[0, LIMIT] }
      append("ruby-#{Process.pid}.jsonl", "{#{entry.map { |key, text| "#{quote(key)}:#{quote(text)}" }.join(',')}}\n")
      return unless status == :failed

      full = name.empty? ? relative(file) : "#{relative(file)}::#{name}"
      return @others += 1 unless ACCEPTED.include?(full)

      @excused += 1
      append("ruby.excused", "#{full}\n")
    end

    def all_excused?
      @excused.positive? && @others.zero?
    end

    # Without a name, it asks whether any test of the file is wanted.
    def wanted?(file, name = nil)
      return true if FILES.empty? && TESTS.empty?
      return true if FILES.any? { |path| "/#{path}".end_with?("/#{relative(file)}") }

      name ? TESTS.include?("#{relative(file)}::#{name}") : TESTS.any? { |test| test.start_with?("#{relative(file)}::") }
    end

    def describe(error)
      own = Array(error.backtrace).select { |frame| frame.start_with?(ROOT, "./") }
      ["#{error.class}: #{error.message}", *own.first(10)].map { |text| utf8(text) }.join("\n")
    end

    private

    def relative(file)
      utf8(File.expand_path(file, @start)).delete_prefix(ROOT)
    end

    def utf8(text)
      text.to_s.dup.force_encoding("UTF-8").scrub
    end

    def quote(text)
      %("#{utf8(text).gsub(/["\\\x00-\x1f]/) { |char| format('\\u%04x', char.ord) }}")
    end

    # Not `File.open`, which a test may have replaced with a double.
    def append(name, text)
      stream = IO.new(IO.sysopen("#{FOLDER}/#{name}", "ab"), "ab")
      stream.write(text)
      stream.close
    end
  end

  module RSpecReporter
    def example_finished(example)
      result = example.execution_result
      status = result.status == :pending ? :skipped : result.status
      detail = result.exception ? RalphProbe.describe(result.exception) : ""
      RalphProbe.record(example.metadata[:rerun_file_path], RalphProbe.title(example), status, detail)
      super
    end

    def notify_non_example_exception(error, context)
      file = context[/while loading (\S+\.rb)/, 1] || "spec"
      RalphProbe.record(file, "", :failed, "#{RalphProbe.describe(error)}\n#{context}")
      super
    end

    def fail_fast_limit_met?
      false
    end
  end

  def self.title(example)
    [*example.example_group.parent_groups.reverse.map(&:description), example.description].join(" > ")
  end

  module RSpecConfiguration
    def files_to_run
      super.select { |file| RalphProbe.wanted?(file) }
    end

    # RSpec would run nothing at all if one file cannot be loaded.
    def load_spec_files
      RalphProbe.begin
      super
      world.wants_to_quit = false
    end
  end

  module RSpecWorld
    # An example without a description gets one only as it runs.
    def filtered_examples
      @ralph_examples ||= Hash.new do |known, group|
        known[group] = super[group].select do |example|
          example.metadata[:description].empty? ||
            RalphProbe.wanted?(example.metadata[:rerun_file_path], RalphProbe.title(example))
        end
      end
    end
  end

  module RSpecRunner
    def run_specs(*)
      code = super
      RalphProbe.all_excused? ? 0 : code
    end
  end

  # A spec's methods are numbered, and a new one would rename all that follow.
  def self.method_title(group, name)
    "#{group}::#{name.to_s.sub(/\Atest_\d{4}_/, '')}"
  end

  module MinitestReporter
    def start
      RalphProbe.begin
      super
    end

    def record(result)
      status = result.passed? ? :passed : :failed
      status = :skipped if result.skipped?
      detail = result.failures.map { |each| RalphProbe.describe(each.respond_to?(:error) ? each.error : each) }
      is_copy = result.respond_to?(:klass) # before Minitest 5.11, the result is the test itself
      file, = (is_copy ? result : result.method(result.name)).source_location
      name = RalphProbe.method_title(is_copy ? result.klass : result.class.name, result.name)
      RalphProbe.record(file, name, status, detail.join("\n"))
      super
    end

    def passed?
      super || RalphProbe.all_excused?
    end
  end

  module MinitestTest
    def runnable_methods
      super.select do |method|
        file, = instance_method(method).source_location
        !file || RalphProbe.wanted?(file, RalphProbe.method_title(name, method))
      end
    end
  end

  module RailsReporter
    def fail_fast?
      false
    end
  end

  module TestUnitRunner
    def run(*)
      RalphProbe.begin
      super
    end
  end

  module TestUnitCase
    # test-unit leaves out of its suite a test that is not valid.
    def valid?
      super && RalphProbe.wanted?(*RalphProbe.test_unit_place(self))
    end

    def run(result, *)
      known = result.faults.size
      super
    ensure
      RalphProbe.record_faults(self, result.faults.drop(known))
    end
  end

  module TestUnitResult
    def passed?
      super || RalphProbe.all_excused?
    end
  end

  def self.test_unit_place(test)
    file, = test.method(test.method_name).source_location
    [file.to_s, "#{test.class.name}::#{test.local_name}"]
  end

  def self.record_faults(test, faults)
    detail = faults.map do |fault|
      case fault
      when Test::Unit::Error then describe(fault.exception)
      when Test::Unit::Failure then ["Test::Unit::AssertionFailedError: #{fault.message}", *fault.location].join("\n")
      end
    end.compact
    status = faults.all?(Test::Unit::Notification) ? :passed : :skipped
    record(*test_unit_place(test), detail.empty? ? status : :failed, detail.join("\n"))
  end

  NAME = Module.instance_method(:name)
  PATCHES = {
    "RSpec::Core::Reporter" => ->(target) { target.prepend(RSpecReporter) },
    "RSpec::Core::Configuration" => ->(target) { target.prepend(RSpecConfiguration) },
    "RSpec::Core::World" => ->(target) { target.prepend(RSpecWorld) unless TESTS.empty? },
    "RSpec::Core::Runner" => ->(target) { target.prepend(RSpecRunner) },
    "Minitest::CompositeReporter" => ->(target) { target.prepend(MinitestReporter) },
    "Test::Unit::AutoRunner" => ->(target) { target.prepend(TestUnitRunner) },
    "Test::Unit::TestCase" => ->(target) { target.prepend(TestUnitCase) },
    "Test::Unit::TestResult" => ->(target) { target.prepend(TestUnitResult) },
    "Rails::TestUnitReporter" => ->(target) { target.prepend(RailsReporter) },
    "Minitest::Test" => ->(target) { target.singleton_class.prepend(MinitestTest) }
  }

  if ENV["RALPH_PROBE"]
    TracePoint.new(:class) { |point| PATCHES.delete(NAME.bind(point.self).call)&.call(point.self) }.enable
  end
end
