# Runs minitest or RSpec, and writes a line of JSON as each test starts and ends.
# Arguments: the runner, the request's file and the report's file.

if File.exist?("Gemfile") && !ENV["PATCHVERDICT_UNBUNDLED"]
  environment = ENV.to_h
  begin
    require "bundler"
    Bundler.setup
  rescue StandardError, ScriptError # the bundle is not installed, so any installed gems must do
    environment = environment.reject { |name, _| name.start_with?("BUNDLE_") }
    environment["PATCHVERDICT_UNBUNDLED"] = "1"
    exec(environment, RbConfig.ruby, __FILE__, *ARGV, unsetenv_others: true)
  end
end
require "json"

module PatchVerdict
  RUNNER = ARGV[0]
  REQUEST = JSON.parse(File.read(ARGV[1], encoding: "UTF-8"))
  REPORT = File.open(ARGV[2], "a").tap { |file| file.sync = true }
  FILES = REQUEST["files"].to_h { |local, group| [File.expand_path(local), group] }
  GENERATE = JSON.method(:generate)
  NAMES = {}
  TAKEN = Hash.new(0)
  ARGV.clear
  $LOAD_PATH.unshift(*REQUEST["folders"].map { |folder| File.expand_path(folder) })

  class << self
    def note(fields)
      REPORT.write("#{GENERATE.call(fields.transform_values { |value| text(value) })}\n")
    end

    def text(value)
      value.is_a?(String) ? value.dup.force_encoding("UTF-8").scrub : value
    end

    def failed(test, error, cause)
      said = text(error.message)
      line = "#{"#{error.class}: " unless cause == "assertion"}#{said.split.join(" ")}"
      detail = [said, *error.backtrace].map { |part| text(part) }.join("\n")
      note(test: test, status: "failed", cause: cause, error: line, detail: detail)
    end

    def loading(group)
      yield
      true
    rescue StandardError, ScriptError, SystemExit => error
      failed(group, error, error.is_a?(SyntaxError) ? "syntax" : "load")
      false
    end

    # Names a test, and tells whether it is to be run.
    def enrol(key, group, title)
      name = text("#{group}::#{title}").gsub(/0x\h{8,}/, "")
      name += " ##{TAKEN[name]}" if (TAKEN[name] += 1) > 1
      NAMES[key] = name
      note(test: name, status: "listed") if REQUEST["is_list"]
      !REQUEST["is_list"] && (REQUEST["only"].empty? || REQUEST["only"].include?(name))
    end

    def parse
      FILES.each do |path, group|
        name = "#{group}::parses"
        note(test: name, status: "passed") if loading(name) { RubyVM::InstructionSequence.compile_file(path) }
      end
    end

    def minitest
      homes = {}
      FILES.each do |path, group|
        is_loaded = loading(group) { require path }
        suites.each { |suite| homes[suite] = is_loaded && group unless homes.key?(suite) }
      end
      abort "error: these tests are for neither minitest nor RSpec" if defined?(Test::Unit::TestCase) && suites.empty?
      return if suites.empty?

      Minitest.seed = 1 if Minitest.respond_to?(:seed=)
      chosen = homes.to_h { |suite, home| [suite, home ? methods_of(suite, home) : []] }
      chosen.each { |suite, names| suite.define_singleton_method(:runnable_methods) { names } }
      Minitest::Test.prepend(MinitestNotes)
      Minitest.run(%w[--seed 1])
    end

    def suites
      defined?(Minitest::Test) ? Minitest::Runnable.runnables.select { |x| x < Minitest::Test } : []
    end

    # A spec's methods are numbered, and the numbers move with every edit.
    def methods_of(suite, home)
      names = suite.runnable_methods
      names & names.sort.select do |name|
        method = suite.instance_method(name)
        group = (method.owner == suite && FILES[method.source_location&.first]) || home
        enrol([suite, name], group, "#{suite.name}##{name.sub(/\Atest_\d{4}_/, "")}")
      end
    end

    def rspec
      require "rspec/core"
      RSpec.configuration.seed = 1
      RSpec.configuration.define_singleton_method(:load_spec_files) { PatchVerdict.load_specs }
      options = RSpec::Core::ConfigurationOptions.new(["--no-fail-fast", "--no-color", *FILES.keys])
      RSpec::Core::Runner.new(options).run($stderr, $stdout)
      exit!(1) if RSpec.world.wants_to_quit || RSpec.world.non_example_failure
    end

    def load_specs
      loaded = FILES.select { |path, group| loading(group) { load path } }
      RSpec.world.example_groups.flat_map(&:descendants).each do |group|
        group.examples.select! do |example|
          about = example.metadata
          home = loaded[File.expand_path(about[:rerun_file_path])]
          title = about[:description].empty? ? "#{group.metadata[:full_description]} example" : about[:full_description]
          home && enrol(example.id, home, title)
        end
      end
      RSpec.configuration.reporter.register_listener(RSpecNotes, :example_started, :example_finished)
    end
  end

  module MinitestNotes
    def run(*)
      test = NAMES[[self.class, name]]
      return super unless test

      PatchVerdict.note(running: test)
      super.tap do
        if passed? || skipped?
          PatchVerdict.note(test: test, status: passed? ? "passed" : "skipped")
        else
          PatchVerdict.failed(test, failure.error, error? ? "exception" : "assertion")
        end
      end
    end
  end

  module RSpecNotes
    def self.example_started(event)
      PatchVerdict.note(running: NAMES[event.example.id])
    end

    def self.example_finished(event)
      test = NAMES[event.example.id]
      result = event.example.execution_result
      if result.status == :failed
        is_assertion = result.exception.class.name.to_s.start_with?("RSpec::")
        PatchVerdict.failed(test, result.exception, is_assertion ? "assertion" : "exception")
      else
        PatchVerdict.note(test: test, status: result.status == :passed ? "passed" : "skipped")
      end
    end
  end
end

# Without the handlers that would run the tests a second time.
status = 1
$stdout.sync = true
begin
  PatchVerdict.public_send(PatchVerdict::RUNNER)
  PatchVerdict.note(started: true, ended: true)
  status = 0
rescue Exception => error
  warn "#{error.class}: #{error.message}"
ensure
  exit!(status)
end
