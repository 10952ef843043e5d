import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;

/** A configuration, the data to run it on, and what to record. */
final class Case {
    /** SEQUENCE gives each sequence output the first input's mask, fitted to its length. */
    enum LabelMask { NONE, SEQUENCE, EXAMPLES, FRACTIONS, ELEMENTS, PIXELS }

    interface Procedure {
        void record(Recorder recorder) throws Exception;
    }

    static final class Input {
        int[] shape;
        int vocabulary;
        String[] mask;
        boolean zeroPadded;
        boolean maskWithheld;

        Tensor values(Random random, boolean float64, boolean channelsLast) {
            Tensor values = Tensor.filled(
                    shape, float64, () -> vocabulary > 0 ? random.nextInt(vocabulary) : random.nextGaussian());
            for (int i = 0; zeroPadded && i < values.values.length; i++) {
                int step = channelsLast ? i / shape[2] % shape[1] : i % shape[2];
                if (mask[i / (shape[1] * shape[2])].charAt(step) == '0') {
                    values.values[i] = 0;
                }
            }
            return values;
        }

        Tensor mask(boolean float64) {
            if (mask == null || maskWithheld) {
                return null;
            }
            double[] values = String.join("", mask).chars().mapToDouble(digit -> digit - '0').toArray();
            return new Tensor(new int[] {mask.length, mask[0].length()}, values, float64);
        }
    }

    final String name;
    final Callable<Object> configuration;
    final List<Input> inputs = new ArrayList<>();
    final List<Procedure> procedures = new ArrayList<>(Arrays.asList(Recorder::inference, Recorder::training));
    Class<?> source;
    Method transfer;
    LabelMask labelMask = LabelMask.NONE;
    boolean channelsLast;

    Case(String name, Callable<Object> configuration) {
        this.name = name;
        this.configuration = configuration;
    }

    /** The case whose configuration is returned by the static method of that name. */
    static Case of(Class<?> source, String name) {
        Case result = new Case(name, () -> source.getMethod(name).invoke(null));
        result.source = source;
        return result;
    }

    /** Adds an input of standard normal values. */
    Case input(int... shape) {
        return indices(0, shape);
    }

    /** Adds an input of whole numbers below the vocabulary size. */
    Case indices(int vocabulary, int... shape) {
        Input input = new Input();
        input.shape = shape;
        input.vocabulary = vocabulary;
        inputs.add(input);
        return this;
    }

    /** Masks the latest input, with one string such as "11100" for each example. Its padding holds noise. */
    Case mask(String... rows) {
        inputs.get(inputs.size() - 1).mask = rows;
        return labelMask(LabelMask.SEQUENCE);
    }

    /** Zeroes those steps of the latest input instead, and gives no mask. */
    Case zeroPadded(String... rows) {
        inputs.get(inputs.size() - 1).mask = rows;
        inputs.get(inputs.size() - 1).maskWithheld = true;
        return zeroed();
    }

    /** Zeroes the masked steps of the latest input. */
    Case zeroed() {
        inputs.get(inputs.size() - 1).zeroPadded = true;
        return this;
    }

    Case labelMask(LabelMask kind) {
        labelMask = kind;
        return this;
    }

    /** Says that the sequences have their features, and the outputs their classes, on the last axis. */
    Case channelsLast() {
        channelsLast = true;
        return this;
    }

    /** Passes the initialised network through the static method of that name, and records what comes back. */
    Case transferredBy(String method) {
        transfer = Arrays.stream(source.getMethods()).filter(m -> m.getName().equals(method)).findAny().get();
        return this;
    }

    Case also(Procedure procedure) {
        procedures.add(procedure);
        return this;
    }

    /** Only the outputs and the fits, which every release can give. */
    Case brief() {
        return only(Recorder::inference, Recorder::briefly);
    }

    Case only(Procedure... chosen) {
        procedures.clear();
        procedures.addAll(Arrays.asList(chosen));
        return this;
    }
}
