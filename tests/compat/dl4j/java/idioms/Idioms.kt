package idioms

import org.deeplearning4j.nn.conf.MultiLayerConfiguration
import org.deeplearning4j.nn.conf.NeuralNetConfiguration
import org.deeplearning4j.nn.conf.layers.DenseLayer as Dense
import org.nd4j.linalg.activations.Activation
import org.nd4j.linalg.learning.config.Adam
import kotlin.math.max
import kotlin.math.pow

/** Each layer's width is the result of one idiom. */
const val BASE = 4
val late by lazy { early + 1 }
val early = 6
val computed: Int get() = BASE * 2

enum class Size(val units: Int) {
    SMALL(2), LARGE(9)
}

data class Block(val width: Int, val repeats: Int = 2, val name: String? = null)

object Settings {
    var counter = 0
    fun next() = ++counter
}

abstract class Shape(private val factor: Int) {
    abstract val side: Int
    open fun area(): Int = side * factor
}

class Square(override val side: Int) : Shape(3) {
    val doubled = side * 2
    var set = 0

    init {
        set = doubled + 1
    }

    constructor() : this(5)

    override fun area() = super.area() + set

    companion object {
        const val EXTRA = 7
        fun unit() = Square(1)
    }
}

object Fixed : Shape(2) {
    override val side = 11
}

fun scaled(n: Int, by: Int = 2, plus: Int = n + by) = n * by + plus

fun total(vararg sizes: Int, then: (Int) -> Int = { it }): Int {
    var sum = 0
    for (size in sizes) sum += size
    return then(sum)
}

fun Int.twice() = this * 2

fun stack(build: NeuralNetConfiguration.ListBuilder.() -> Unit): MultiLayerConfiguration =
    NeuralNetConfiguration.Builder().apply {
        seed(1)
        updater(Adam(0.5.pow(3)))
        activation(Activation.TANH)
    }.list().apply(build).build()

fun NeuralNetConfiguration.ListBuilder.dense(width: Int, more: Dense.Builder.() -> Unit = {}) {
    val builder = Dense.Builder().nIn(1).nOut(width)
    builder.more()
    layer(builder.build())
}

fun describe(n: Int) = when {
    n < 0 -> 1
    n in 1..3 -> 2
    else -> 3
}

fun network() = stack {
    val sizes = intArrayOf(3, 5, 7)
    val widths = mutableListOf(late, computed, Size.LARGE.units + Size.LARGE.ordinal)
    widths += listOf(scaled(3), scaled(3, plus = 1), scaled(by = 5, n = 2))
    widths += total(*sizes, 1)
    widths += total(1, 2) { it * 10 }
    widths += Square().area()
    widths += Square.unit().doubled + Square.EXTRA
    widths += Fixed.area()
    widths += 20 + -sizes.size * 2
    widths += if (!sizes.isEmpty()) BASE.twice() else 1
    widths += 7 / 2 + (7 / 2.0 * 2).toInt() + (1 shl 3) + 7 % 4
    widths += describe(2) * 10 + describe(9)
    widths += when (Size.SMALL) {
        Size.LARGE -> 1
        Size.SMALL -> { val half = 6; half * 2 }
    }
    for (i in 1..7 step 3) widths += i
    for (i in 6 downTo 1 step 4) widths += i
    for (i in 1 until 3) widths += i * 100
    for ((index, size) in sizes.withIndex()) widths += index * size + 1
    sizes.forEach { if (it == 5) return@forEach; widths += it }
    repeat(2) { widths += Settings.next() }
    widths += sizes.map { it + 1 }.filter { it > 4 }.fold(1) { product, n -> product * n }
    widths += sizes.drop(1).sum() + sizes.last() + sizes[0]
    var rounds = 0
    fun again() { rounds += 2 }
    while (rounds < 5) again()
    widths += rounds
    val (width, repeats) = Block(repeats = 3, width = 5)
    widths += width * repeats + (Block(1).name?.length ?: 4)
    val table = mutableMapOf("a" to 3)
    table["b"] = 4
    widths += table["a"]!! * table.getValue("b")
    widths += max(2, IntArray(3) { it * it }[2]).let { it + 1 }
    widths += with(Square(4)) { doubled + side }
    widths.forEachIndexed { index, each -> dense(each) { name("n$index-${each + 1}") } }
    layer(Dense.Builder().nIn(1).nOut(1).build().also { it.nOut = it.nIn + 1 })
    dense(2) { activation(Activation.RELU); dropOut(0.25) }
}

fun main() = print(network().toJson())
